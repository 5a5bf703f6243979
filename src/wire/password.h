/* password.h: where the server's password comes from. */
#pragma once
#include "wire/scram.h"

/* From TENON_PASSWORD if that is set; else from the first line of the file at `path`, which only
 * its owner may read, and which is made with a random password if it is not there. Ends the
 * process on failure. Returns whether the file was used. */
bool password_load(const char *path, ScramSecret *out);
