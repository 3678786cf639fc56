#include "load/kernel.h"

#include "load/cuda.h"

/* One block on each SM, small enough that all run at once even on a part of the SMs. */
#define THREADS 256

/*
 * The kernel works until the GPU's own nanosecond timer has advanced by its length, so it takes
 * that long on any card at any clock. The subtraction is unsigned: a timer that is set back ends
 * it.
 *
 * x * x - 1.9 wanders between -1.9 and 1.71 for ever, which keeps bits flipping and draws power.
 * The result is never wanted, but the compiler cannot know, and so keeps the arithmetic.
 */
static const char source[] =
    ".version 4.0\n"
    ".target sm_30\n"
    ".address_size 64\n"
    "\n"
    ".visible .entry gputime_load(.param .u64 length, .param .u64 result)\n"
    "{\n"
    "    .reg .pred %again, %is_wanted;\n"
    "    .reg .u32 %thread, %rounds;\n"
    "    .reg .u64 %length, %began, %elapsed, %result;\n"
    "    .reg .f32 %a, %b, %c, %d;\n"
    "\n"
    "    mov.u64 %began, %globaltimer;\n"
    "    ld.param.u64 %length, [length];\n"
    "    mov.u32 %thread, %tid.x;\n"
    "    cvt.rn.f32.u32 %a, %thread;\n"
    "    mul.f32 %a, %a, 0.001;\n"
    "    add.f32 %b, %a, 0.3;\n"
    "    add.f32 %c, %a, 0.6;\n"
    "    add.f32 %d, %a, 0.9;\n"
    "WORK:\n"
    "    mov.u32 %rounds, 32;\n"
    "ROUND:\n"
    "    fma.rn.f32 %a, %a, %a, -1.9;\n"
    "    fma.rn.f32 %b, %b, %b, -1.9;\n"
    "    fma.rn.f32 %c, %c, %c, -1.9;\n"
    "    fma.rn.f32 %d, %d, %d, -1.9;\n"
    "    sub.u32 %rounds, %rounds, 1;\n"
    "    setp.ne.u32 %again, %rounds, 0;\n"
    "    @%again bra ROUND;\n"
    "    mov.u64 %elapsed, %globaltimer;\n"
    "    sub.u64 %elapsed, %elapsed, %began;\n"
    "    setp.lt.u64 %again, %elapsed, %length;\n"
    "    @%again bra WORK;\n"
    "\n"
    "    fma.rn.f32 %a, %a, %b, %c;\n"
    "    add.f32 %a, %a, %d;\n"
    "    ld.param.u64 %result, [result];\n"
    "    setp.ne.u64 %is_wanted, %result, 0;\n"
    "    @%is_wanted st.f32 [%result], %a;\n"
    "    ret;\n"
    "}\n";

bool kernel_compile(struct kernel *kernel, int device, struct error *err)
{
    struct cuda_module *module;
    return cuda_check(cuda.device_attribute(&kernel->blocks, CUDA_ATTRIBUTE_SM_COUNT, device),
                      "count the SMs", err) &&
           cuda_check(cuda.module_load(&module, source), "compile the kernel", err) &&
           cuda_check(cuda.module_function(&kernel->function, module, "gputime_load"),
                      "load the kernel", err);
}

bool kernel_launch(const struct kernel *kernel, int64_t length, struct error *err)
{
    uint64_t nanoseconds = (uint64_t)length, no_result = 0;
    void *parameters[] = {&nanoseconds, &no_result};
    return cuda_check(cuda.launch(kernel->function, (unsigned)kernel->blocks, 1, 1, THREADS, 1, 1,
                                  0, NULL, parameters, NULL),
                      "launch a kernel", err);
}
