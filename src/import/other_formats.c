#include "import/other_formats.h"

#include "import/cells.h"

#define OF_AMD "record AMD's GPUs with `gputime agent`, or put `gputime` before the job's command"
#define OF_OTHER_VENDOR \
    "write a CSV with the header timestamp,gpu_index,gpu_util_pct,mem_used_mib,power_w,temp_c"

static const struct {
    const char *sign, *second_sign; /* the second may be NULL */
    const char *name, *remedy;
    bool is_printed_once;
} texts[] = {
    {"NVSMI LOG", NULL, "the report of `nvidia-smi -q`", ADVISE_GOOD_LOG, true},
    {"<nvidia_smi_log", NULL, "the XML of `nvidia-smi -q -x`", ADVISE_GOOD_LOG},
    {" C/G ", " pid ", "the log of `nvidia-smi pmon`", ADVISE_GOOD_LOG},
    {"max_memory_usage", "pid", "the list of `nvidia-smi --query-accounted-apps`", ADVISE_GOOD_LOG},
    {", pwrDraw ", NULL, "the log of `nvidia-smi stats`", ADVISE_GOOD_LOG},
    {", gpuUtil ", NULL, "the log of `nvidia-smi stats`", ADVISE_GOOD_LOG},
    {"'C, ", " MB |", "gpustat's output", ADVISE_GOOD_LOG},
    {"°C, ", " MB |", "gpustat's output", ADVISE_GOOD_LOG},
    {"\"query_time\"", "\"gpus\"", "gpustat's JSON", ADVISE_GOOD_LOG},
    {"NVITOP ", "Driver Version", "nvitop's output", ADVISE_GOOD_LOG},
    {"\"device_name\"", "\"gpu_clock\"", "nvtop's JSON", ADVISE_GOOD_LOG},
    {"#Entity ", NULL, "the log of `dcgmi dmon`", ADVISE_GOOD_LOG},
    {"# Entity ", NULL, "the log of `dcgmi dmon`", ADVISE_GOOD_LOG},
    {"DCGM_FI_", "{gpu=", "dcgm-exporter's page", ADVISE_GOOD_LOG},
    {"GR3D_FREQ", NULL, "tegrastats' log",
     "take the GPU's utilization from it with `grep -o 'GR3D_FREQ [0-9]*' LOG | cut -c 11- | "
     "gputime import - --columns utilization.gpu --row-interval 1`, or the interval that it had"},
    {"ROCm System Management Interface", NULL, "rocm-smi's output", OF_AMD},
    {"device,", "\ncard0,", "rocm-smi's CSV", OF_AMD},
    {"{\"card0\"", NULL, "rocm-smi's JSON", OF_AMD},
    {"AMD-SMI ", NULL, "amd-smi's output", OF_AMD},
    {"GFX_UTIL", "GPU ", "amd-smi's output", OF_AMD},
    {"GFX%", "GPU ", "amd-smi's output", OF_AMD},
    {"HL-SMI ", NULL, "hl-smi's table", OF_OTHER_VENDOR},
    {"| npu-smi ", NULL, "npu-smi's table", OF_OTHER_VENDOR},
    {"Freq MHz", "RC6", "intel_gpu_top's log", OF_OTHER_VENDOR},
    {"*** Sampled system activity", NULL, "powermetrics' log", OF_OTHER_VENDOR},
    {"MiB / ", "MiB |", "a cut from nvidia-smi's table, without its head", ADVISE_GOOD_LOG, true},
    {"GPU 0: ", "(UUID: ", "the list of `nvidia-smi -L`", ADVISE_GOOD_LOG, true},
};

static const char *const failures[] = {
    "NVIDIA-SMI has failed", "Failed to initialize NVML",     "nvidia-smi: command not found",
    "No devices were found", "is not a valid field to query",
};

static bool has_signs(struct slice start, size_t format)
{
    return cell_holds(start, texts[format].sign) &&
           (!texts[format].second_sign || cell_holds(start, texts[format].second_sign));
}

bool other_formats_is_log(struct slice start)
{
    for (size_t i = 0; i < COUNT_OF(texts); i++)
        if (!texts[i].is_printed_once && has_signs(start, i))
            return true;
    return false;
}

bool other_formats_is_json(struct slice start)
{
    for (size_t i = 0; i < COUNT_OF(texts); i++)
        if (strstr(texts[i].name, "JSON") && has_signs(start, i))
            return true;
    return false;
}

void other_formats_name(struct slice start, bool has_rows, struct error *err)
{
    for (size_t i = 0; i < COUNT_OF(texts); i++) {
        if (!(has_rows && texts[i].is_printed_once) && has_signs(start, i)) {
            error_set(err, "it is %s, which import does not read; %s", texts[i].name,
                      texts[i].remedy);
            return;
        }
    }
    /* Later in a log, rows may surround such a message. */
    start.size = MIN(start.size, 120);
    for (size_t i = 0; i < COUNT_OF(failures) && !has_rows; i++)
        if (cell_holds(start, failures[i]))
            error_set(err,
                      "it holds the error \"%s\" in place of readings; where nvidia-smi "
                      "works, " ADVISE_GOOD_LOG,
                      failures[i]);
}

static const struct {
    const char *start, *problem;
} binaries[] = {
    {"PK\x03\x04", "it is a spreadsheet or a zip archive; save it as CSV, or unpack it"},
    {"\xD0\xCF\x11\xE0", "it is a spreadsheet; save it as CSV"},
    {"\x28\xB5\x2F\xFD", "it is packed with zstd; use `zstd -dc LOG | gputime import -`"},
    {"\xFD\x37zXZ", "it is packed with xz; use `xz -dc LOG | gputime import -`"},
    {"BZh91AY", "it is packed with bzip2; use `bzip2 -dc LOG | gputime import -`"},
    {"\x1B[?1049h", "it is the screen of `watch` or a similar program, which redraws only what "
                    "changes; " ADVISE_GOOD_LOG},
    {"\x89GPUTIME", "it is a recording already; use `gputime show LOG`"},
};

bool other_formats_check_binary(struct slice start, struct error *err)
{
    for (size_t i = 0; i < COUNT_OF(binaries); i++) {
        size_t size = strlen(binaries[i].start);
        if (start.size >= size && memcmp(start.at, binaries[i].start, size) == 0)
            return error_set(err, "%s", binaries[i].problem);
    }
    /* A log may have a few, and any number of those that terminals and crashes leave. */
    size_t controls = 0;
    for (size_t i = 0; i < MIN(start.size, 512); i++)
        controls += (unsigned char)start.at[i] < ' ' && !strchr("\a\b\t\n\f\r\x1B", start.at[i]);
    return controls <= 8 || error_set(err, "it is not text; unpack it, or save it as CSV in UTF-8");
}
