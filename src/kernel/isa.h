/* isa.h: one source, compiled per instruction set.
 *
 * A kernel module is a header with a struct of function pointers, and a NAME_kernels.c that the
 * build compiles for each instruction set. The header says
 *     DECLARE_KERNELS(VectorKernels, vector_kernels)
 * and the source's only external symbol is
 *     const VectorKernels KERNELS_NAME(vector_kernels) = {...};
 * Callers use `vector_kernels(query->isa)`. Intrinsics stay in small primitives, chosen by the
 * compiler's own macros (__AVX2__, __AVX512F__), beside a plain C form that builds anywhere.
 * ISA_AVX2 is x86-64-v3 with PCLMUL; ISA_AVX512 is x86-64-v4 with VBMI, VBMI2 and VPOPCNTDQ. */
#pragma once
#include "base/query.h"

/* The best instruction set that this processor runs. */
Isa isa_detect(void);

#define KERNELS_PASTE(name, isa) name##_##isa
#define KERNELS_EXPAND(name, isa) KERNELS_PASTE(name, isa)
#define KERNELS_NAME(name) KERNELS_EXPAND(name, KERNEL_ISA)

#ifdef __x86_64__
#define DECLARE_KERNELS(Table, name)                                                               \
    extern const Table name##_baseline, name##_avx2, name##_avx512;                                \
    static inline const Table *name(Isa isa) {                                                     \
        return isa == ISA_AVX512 ? &name##_avx512                                                  \
               : isa == ISA_AVX2 ? &name##_avx2                                                    \
                                 : &name##_baseline;                                               \
    }
#else
#define DECLARE_KERNELS(Table, name)                                                               \
    extern const Table name##_baseline;                                                            \
    static inline const Table *name(Isa isa) {                                                     \
        (void)isa;                                                                                 \
        return &name##_baseline;                                                                   \
    }
#endif
