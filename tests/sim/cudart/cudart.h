/*
 * As much of CUDA's runtime and driver as PyTorch's own allocators need, for LD_PRELOAD. There is
 * one device. Its memory is addresses that nothing backs, and it runs no kernel. The calling
 * convention lets a function leave out the last arguments if it does not use them.
 */
#ifndef GPUSIM_CUDART_H
#define GPUSIM_CUDART_H

#include <stddef.h>
#include <stdint.h>

#define EXPORTED __attribute__((visibility("default")))
#define CAPACITY (UINT64_C(80) << 30)

enum { SUCCESS, INVALID_VALUE, OUT_OF_MEMORY };

/* What a monitor must never cause. Tests read them through ctypes. */
extern EXPORTED int cudartsim_synchronizations, cudartsim_has_context;

#endif
