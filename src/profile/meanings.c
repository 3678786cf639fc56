#include "profile/meanings.h"

#include <stdlib.h>

#define LONGEST_NAME 72

/* Whether the text has one of the parts, which are separated by blanks. */
static bool has_any(const char *text, const char *parts)
{
    char part[48];
    for (struct slice rest = slice_of(parts); rest.size > 0;) {
        struct slice next = slice_take_until(&rest, ' ');
        text_copy(part, MIN(next.size + 1, sizeof part), next.at);
        if (strstr(text, part))
            return true;
    }
    return false;
}

/* The first row that a name in lower case matches decides. */
static enum category category_of_kernel(const char *name)
{
    static const struct {
        enum category category;
        const char *parts;
    } rows[] = {
        /* Inductor names a kernel after operators of which it does only the simple part. */
        {CATEGORY_ELEMENTWISE, "triton_poi"},
        {CATEGORY_REDUCTION, "triton_red triton_per"},
        {CATEGORY_COMMUNICATION, "nccl rccl msccl cross_device_reduce nvshmem"},
        {CATEGORY_ATTENTION, "flash fmha attention attn sdpa"},
        {CATEGORY_OPTIMIZER, "fusedadam fused_adam adamfunctor fusedsgd lambstage"},
        {CATEGORY_CONVOLUTION, "scudnn hcudnn fprop dgrad wgrad convol conv1d conv2d conv3d "
                               "conv_depthwise winograd nchwtonhwc nhwctonchw"},
        {CATEGORY_MATMUL, "gemm gemv matmul cijk_ nvjet splitkreduce triton_tem triton_mm"},
        {CATEGORY_ELEMENTWISE, "elementwise multi_tensor_apply catarray"},
        {CATEGORY_REDUCTION, "reduce softmax _norm layernorm rmsnorm batchnorm groupnorm bn_fw "
                             "bn_bw moments gammabeta _pool_ average_pool nll_loss"},
        {CATEGORY_ELEMENTWISE, "dropout"},
    };
    for (size_t i = 0; i < COUNT_OF(rows); i++)
        if (has_any(name, rows[i].parts))
            return rows[i].category;
    return CATEGORY_OTHER;
}

static enum category category_of_operator(const char *name)
{
    static const struct {
        enum category category;
        const char *names; /* each between two commas */
    } rows[] = {
        {CATEGORY_MATMUL, ",mm,addmm,bmm,baddbmm,addbmm,mv,addmv,dot,scaled_mm,addmm_activation,"},
        {CATEGORY_COPY, ",copy,to_copy,clone,cat,stack,contiguous,"},
        {CATEGORY_REDUCTION, ",sum,mean,max,min,amax,amin,argmax,argmin,var,std,any,all,cumsum,"},
        {CATEGORY_ELEMENTWISE,
         ",add,sub,mul,div,neg,pow,sqrt,rsqrt,exp,log,abs,relu,gelu,silu,tanh,sigmoid,clamp,"
         "clamp_min,threshold,fill,zero,where,masked_fill,lerp,addcmul,addcdiv,bernoulli,sin,cos,"
         "native_dropout,normal,uniform,eq,ne,gt,ge,lt,le,"},
    };
    if (text_starts_with(name, "triton_")) /* its kernel has the same name */
        return CATEGORY_OTHER;
    if (has_any(name, "c10d:: c10d_functional:: record_param_comms"))
        return CATEGORY_COMMUNICATION;
    if (has_any(name, "attention flashattn flash_attn scaleddotproduct"))
        return CATEGORY_ATTENTION;
    if (!text_starts_with(name, "aten::"))
        return CATEGORY_OTHER;
    if (has_any(name, "convolution conv1d conv2d conv3d conv_"))
        return CATEGORY_CONVOLUTION;
    if (has_any(name, "softmax _norm _pool _loss"))
        return CATEGORY_REDUCTION;
    struct slice word = slice_trimmed(slice_of(name + strlen("aten::")), "_");
    word.size -= text_ends_with(name, "_backward") ? MIN(strlen("_backward"), word.size) : 0;
    char *listed = text_format(",%.*s,", (int)word.size, word.at);
    enum category category = CATEGORY_OTHER;
    for (size_t i = 0; i < COUNT_OF(rows); i++)
        category = strstr(rows[i].names, listed) ? rows[i].category : category;
    free(listed);
    return category;
}

/* PyTorch's own annotations, and the usual words in a script's. */
static enum automatic phase_of(const char *name, enum trace_kind kind)
{
    if (text_starts_with(name, "autograd::engine::evaluate_function"))
        return BACKWARD;
    if (text_starts_with(name, "enumerate(data"))
        return DATA;
    if (text_starts_with(name, "optimizer."))
        return OPTIMIZER;
    if (kind != TRACE_ANNOTATION)
        return NO_PHASE;
    if (has_any(name, "dataload data_load load_data"))
        return DATA;
    if (strstr(name, "backward"))
        return BACKWARD;
    return strstr(name, "forward") ? FORWARD : NO_PHASE;
}

/* cuBLAS's and cuDNN's kernels for float32 that use plain multiply-adds. */
static bool is_off_tensor_cores(const char *name)
{
    return has_any(name, "sgemm scudnn _ffma _simt_s grad_engine<float _engine<float "
                         "_engine_nhwc<float") &&
           !has_any(name, "tensorop tf32 wmma fp16 bf16 __half bfloat16");
}

struct meaning meaning_of(const char *name, enum trace_kind kind)
{
    char *lower = text_format("%s", name);
    for (char *at = lower; *at; at++)
        *at = (char)tolower((unsigned char)*at);
    /* A library of embedding tables, and no matrix product. */
    for (char *at = lower; (at = strstr(at, "fbgemm"));)
        memset(at, '-', strlen("fbgemm"));
    struct meaning meaning = {true, CATEGORY_OTHER};
    if (kind == TRACE_KERNEL) {
        meaning.category = (uint8_t)category_of_kernel(lower);
        meaning.is_collective = meaning.category == CATEGORY_COMMUNICATION;
        meaning.is_off_tensor_cores = is_off_tensor_cores(lower);
    } else if (kind == TRACE_COPY) {
        meaning.category = CATEGORY_COPY;
        meaning.is_with_host = has_any(lower, "htod dtoh");
        meaning.is_pageable = strstr(lower, "pageable") != NULL;
        meaning.waits = meaning.is_pageable && strstr(lower, "dtoh");
    } else if (kind == TRACE_CALL) {
        bool is_copy = strstr(lower, "memcpy") && !strstr(lower, "async");
        meaning.waits = is_copy || strstr(lower, "synchronize") || text_ends_with(name, "Free");
    } else if (kind == TRACE_PHASE) {
        meaning.phase = (uint8_t)automatic_phase_of(PHASE_AUTOMATIC, name);
    } else if (kind == TRACE_OPERATOR || kind == TRACE_ANNOTATION) {
        meaning.phase = (uint8_t)phase_of(lower, kind);
        meaning.is_collective = text_starts_with(lower, "gloo:") || text_starts_with(lower, "mpi:");
        if (kind == TRACE_OPERATOR || meaning.is_collective)
            meaning.category = meaning.is_collective ? CATEGORY_COMMUNICATION
                                                     : (uint8_t)category_of_operator(lower);
        meaning.passes_category_on = meaning.category <= CATEGORY_ATTENTION;
    }
    free(lower);
    return meaning;
}

/* The next identifier, also in a name that the profiler could not demangle; empty at the end. */
static struct slice next_word(const char **at, bool is_mangled)
{
    while (**at && (is_mangled ? !isdigit((unsigned char)**at)
                               : !isalpha((unsigned char)**at) && **at != '_'))
        ++*at;
    size_t size = 0;
    if (is_mangled) {
        char *end;
        unsigned long stated = strtoul(*at, &end, 10);
        *at = end;
        while (size < stated && end[size])
            size++;
    }
    while (!is_mangled && (isalnum((unsigned char)(*at)[size]) || (*at)[size] == '_'))
        size++;
    *at += size;
    return (struct slice){*at - size, size};
}

/* Whether the word tells one use of a general kernel from another. */
static bool tells_use(struct slice word, const char *after)
{
    char text[LONGEST_NAME];
    text_copy(text, MIN(word.size + 1, sizeof text), word.at);
    bool is_namespace = text_starts_with(after, "::") && !strchr(text, '_');
    return word.size > 2 && !is_namespace &&
           has_any(text, "unctor _kernel Kernel launch_ Ops cutlass_ gemm Gemm _gpu") &&
           !has_any(text, "gpu_kernel aryFunctor fbgemm_gpu index_kernel_impl cutlass_cudnn");
}

/* The last word before the template's arguments or the parameters. */
static struct slice function_of(const char **at)
{
    struct slice last = {*at, 0};
    for (struct slice word; (word = next_word(at, false)).size > 0;) {
        last = word;
        if (**at == '<' || **at == '(')
            break;
    }
    return last;
}

void kernel_add_short_name(struct buffer *out, const char *name)
{
    bool is_mangled = text_starts_with(name, "_Z");
    const char *at = name;
    struct slice function = slice_of(name), use = {name, 0};
    if (is_mangled) {
        do
            function = next_word(&at, true);
        while (isdigit((unsigned char)*at));
    } else if (strpbrk(name, "<(")) {
        function = function_of(&at);
    }
    function = function.size > 0 ? function : slice_of(name);
    char *base = text_format("%.*s", (int)MIN(function.size, LONGEST_NAME), function.at);
    bool is_general = has_any(base, "elementwise reduce_kernel multi_tensor_apply") ||
                      text_starts_with(base, "Kernel") || text_is_same(base, "device_kernel");
    while (is_general && *at && !tells_use(use, at))
        use = next_word(&at, is_mangled);
    bool has_use = tells_use(use, at), says_nothing = has_use && text_starts_with(base, "Kernel");
    if (!says_nothing)
        buffer_printf(out, function.size > LONGEST_NAME ? "%s..." : "%s", base);
    if (has_use)
        buffer_printf(out, says_nothing ? "%.*s" : "<%.*s>", (int)MIN(use.size, LONGEST_NAME),
                      use.at);
    free(base);
}
