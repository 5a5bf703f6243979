/* machine.h: what this process may use, by the hardware and by its container. */
#pragma once
#include "base/base.h"

int machine_processors(void);
size_t machine_memory_bytes(void);
