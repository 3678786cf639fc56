/* Holds our own declarations of NVML against NVIDIA's header. */
#include <stdio.h>
#include <stdlib.h>

/* Declares the old versions of functions too, which we fall back on. */
#define NVML_NO_UNVERSIONED_FUNC_DEFS
#include <nvml.h>

#include "check.h"
#include "os/os.h"
#include "source/nvml/api.h"

#define SIZE_OF_FIELD(type, field) sizeof(((type *)0)->field)

#define assert_same_field(ours, our_field, theirs, their_field) \
    do { \
        assert_int_equal(offsetof(ours, our_field), offsetof(theirs, their_field)); \
        assert_int_equal(SIZE_OF_FIELD(ours, our_field), SIZE_OF_FIELD(theirs, their_field)); \
    } while (0)

TEST(statuses_match)
{
    assert_int_equal(NV_OK, NVML_SUCCESS);
    assert_int_equal(NV_NOT_SUPPORTED, NVML_ERROR_NOT_SUPPORTED);
    assert_int_equal(NV_NO_PERMISSION, NVML_ERROR_NO_PERMISSION);
    assert_int_equal(NV_NOT_FOUND, NVML_ERROR_NOT_FOUND);
    assert_int_equal(NV_INSUFFICIENT_SIZE, NVML_ERROR_INSUFFICIENT_SIZE);
    assert_int_equal(NV_DRIVER_NOT_LOADED, NVML_ERROR_DRIVER_NOT_LOADED);
    assert_int_equal(NV_FUNCTION_NOT_FOUND, NVML_ERROR_FUNCTION_NOT_FOUND);
    assert_int_equal(NV_GPU_LOST, NVML_ERROR_GPU_IS_LOST);
    assert_int_equal(NV_RESET_REQUIRED, NVML_ERROR_RESET_REQUIRED);
    assert_int_equal(NV_BLOCKED_BY_OS, NVML_ERROR_OPERATING_SYSTEM);
    assert_int_equal(NV_VERSION_MISMATCH, NVML_ERROR_LIB_RM_VERSION_MISMATCH);
    assert_int_equal(NV_UNKNOWN_ERROR, NVML_ERROR_UNKNOWN);
}

TEST(selectors_match)
{
    assert_int_equal(NV_RING_POWER, NVML_TOTAL_POWER_SAMPLES);
    assert_int_equal(NV_RING_GPU, NVML_GPU_UTILIZATION_SAMPLES);
    assert_int_equal(NV_RING_MEMORY, NVML_MEMORY_UTILIZATION_SAMPLES);
    assert_int_equal(NV_CLOCK_SM, NVML_CLOCK_SM);
    assert_int_equal(NV_CLOCK_MEMORY, NVML_CLOCK_MEM);
    assert_int_equal(NV_PCIE_TX, NVML_PCIE_UTIL_TX_BYTES);
    assert_int_equal(NV_PCIE_RX, NVML_PCIE_UTIL_RX_BYTES);
    assert_int_equal(NV_SENSOR_GPU, NVML_TEMPERATURE_GPU);
    assert_int_equal(NV_MIG_ENABLED, NVML_DEVICE_MIG_ENABLE);
    assert_int_equal(NV_EVENT_XID, nvmlEventTypeXidCriticalError);
}

TEST(field_numbers_match)
{
    assert_int_equal(NV_FIELD_ECC_CORRECTED, NVML_FI_DEV_ECC_SBE_VOL_TOTAL);
    assert_int_equal(NV_FIELD_ECC_UNCORRECTED, NVML_FI_DEV_ECC_DBE_VOL_TOTAL);
    assert_int_equal(NV_FIELD_MEMORY_TEMPERATURE, NVML_FI_DEV_MEMORY_TEMP);
    assert_int_equal(NV_FIELD_NVLINK_TX, NVML_FI_DEV_NVLINK_THROUGHPUT_DATA_TX);
    assert_int_equal(NV_FIELD_NVLINK_RX, NVML_FI_DEV_NVLINK_THROUGHPUT_DATA_RX);
    assert_int_equal(NV_FIELD_PCIE_TX, NVML_FI_DEV_PCIE_COUNT_TX_BYTES);
    assert_int_equal(NV_FIELD_PCIE_RX, NVML_FI_DEV_PCIE_COUNT_RX_BYTES);
}

TEST(gpm_numbers_match)
{
    assert_int_equal(NV_GPM_BUSY, NVML_GPM_METRIC_GRAPHICS_UTIL);
    assert_int_equal(NV_GPM_SM, NVML_GPM_METRIC_SM_UTIL);
    assert_int_equal(NV_GPM_TENSOR, NVML_GPM_METRIC_ANY_TENSOR_UTIL);
    assert_int_equal(NV_GPM_DRAM, NVML_GPM_METRIC_DRAM_BW_UTIL);
    assert_int_equal(NV_GPM_PCIE_TX, NVML_GPM_METRIC_PCIE_TX_PER_SEC);
    assert_int_equal(NV_GPM_PCIE_RX, NVML_GPM_METRIC_PCIE_RX_PER_SEC);
    assert_int_equal(NV_GPM_NVLINK_RX, NVML_GPM_METRIC_NVLINK_TOTAL_RX_PER_SEC);
    assert_int_equal(NV_GPM_NVLINK_TX, NVML_GPM_METRIC_NVLINK_TOTAL_TX_PER_SEC);
    assert_int_equal(NV_GPM_VERSION, NVML_GPM_METRICS_GET_VERSION);
    assert_int_equal(NV_GPM_VERSION, NVML_GPM_SUPPORT_VERSION);
}

TEST(memory_structs_match)
{
    assert_int_equal(sizeof(struct nv_memory_v1), sizeof(nvmlMemory_t));
    assert_same_field(struct nv_memory_v1, total, nvmlMemory_t, total);
    assert_same_field(struct nv_memory_v1, free, nvmlMemory_t, free);
    assert_same_field(struct nv_memory_v1, used, nvmlMemory_t, used);

    assert_int_equal(sizeof(struct nv_memory_v2), sizeof(nvmlMemory_v2_t));
    assert_same_field(struct nv_memory_v2, version, nvmlMemory_v2_t, version);
    assert_same_field(struct nv_memory_v2, total, nvmlMemory_v2_t, total);
    assert_same_field(struct nv_memory_v2, reserved, nvmlMemory_v2_t, reserved);
    assert_same_field(struct nv_memory_v2, free, nvmlMemory_v2_t, free);
    assert_same_field(struct nv_memory_v2, used, nvmlMemory_v2_t, used);
    assert_int_equal(NV_VERSION(struct nv_memory_v2, 2), nvmlMemory_v2);
}

TEST(process_entries_match)
{
    assert_int_equal(sizeof(struct nv_process), sizeof(nvmlProcessInfo_v1_t));
    assert_same_field(struct nv_process, pid, nvmlProcessInfo_v1_t, pid);
    assert_same_field(struct nv_process, memory, nvmlProcessInfo_v1_t, usedGpuMemory);
    assert_same_field(struct nv_process, pid, nvmlProcessInfo_t, pid);
    assert_same_field(struct nv_process, memory, nvmlProcessInfo_t, usedGpuMemory);
    assert_int_equal(NV_PROCESS_V1_SIZE, sizeof(nvmlProcessInfo_v1_t));
    assert_int_equal(NV_PROCESS_V2_SIZE, sizeof(nvmlProcessInfo_v2_t));
    assert_int_equal(NV_PROCESS_V2_SIZE, sizeof(nvmlProcessInfo_t));
    /* The entry that R535 widened lives on under this name. */
    assert_int_equal(NV_PROCESS_R535_SIZE, sizeof(nvmlProcessDetail_v1_t));
}

TEST(pci_struct_matches)
{
    assert_int_equal(sizeof(struct nv_pci), sizeof(nvmlPciInfo_t));
    assert_same_field(struct nv_pci, legacy_bus_id, nvmlPciInfo_t, busIdLegacy);
    assert_same_field(struct nv_pci, numbers[0], nvmlPciInfo_t, domain);
    assert_same_field(struct nv_pci, numbers[4], nvmlPciInfo_t, pciSubSystemId);
    assert_same_field(struct nv_pci, bus_id, nvmlPciInfo_t, busId);
}

TEST(sample_structs_match)
{
    assert_int_equal(sizeof(struct nv_sample), sizeof(nvmlSample_t));
    assert_same_field(struct nv_sample, stamp, nvmlSample_t, timeStamp);
    assert_same_field(struct nv_sample, value, nvmlSample_t, sampleValue);

    assert_int_equal(sizeof(struct nv_utilization), sizeof(nvmlUtilization_t));
    assert_same_field(struct nv_utilization, gpu, nvmlUtilization_t, gpu);
    assert_same_field(struct nv_utilization, memory, nvmlUtilization_t, memory);

    assert_int_equal(sizeof(struct nv_process_sample), sizeof(nvmlProcessUtilizationSample_t));
    assert_same_field(struct nv_process_sample, pid, nvmlProcessUtilizationSample_t, pid);
    assert_same_field(struct nv_process_sample, stamp, nvmlProcessUtilizationSample_t, timeStamp);
    assert_same_field(struct nv_process_sample, sm, nvmlProcessUtilizationSample_t, smUtil);
    assert_same_field(struct nv_process_sample, memory, nvmlProcessUtilizationSample_t, memUtil);
    assert_same_field(struct nv_process_sample, encoder, nvmlProcessUtilizationSample_t, encUtil);
    assert_same_field(struct nv_process_sample, decoder, nvmlProcessUtilizationSample_t, decUtil);
}

TEST(sensor_structs_match)
{
    assert_int_equal(sizeof(struct nv_field), sizeof(nvmlFieldValue_t));
    assert_same_field(struct nv_field, id, nvmlFieldValue_t, fieldId);
    assert_same_field(struct nv_field, scope, nvmlFieldValue_t, scopeId);
    assert_same_field(struct nv_field, stamp, nvmlFieldValue_t, timestamp);
    assert_same_field(struct nv_field, latency, nvmlFieldValue_t, latencyUsec);
    assert_same_field(struct nv_field, type, nvmlFieldValue_t, valueType);
    assert_same_field(struct nv_field, status, nvmlFieldValue_t, nvmlReturn);
    assert_same_field(struct nv_field, value, nvmlFieldValue_t, value);

    assert_int_equal(sizeof(struct nv_temperature), sizeof(nvmlTemperature_t));
    assert_same_field(struct nv_temperature, version, nvmlTemperature_t, version);
    assert_same_field(struct nv_temperature, sensor, nvmlTemperature_t, sensorType);
    assert_same_field(struct nv_temperature, celsius, nvmlTemperature_t, temperature);
    assert_int_equal(NV_VERSION(struct nv_temperature, 1), nvmlTemperature_v1);
}

TEST(event_struct_matches)
{
    assert_int_equal(sizeof(struct nv_event), sizeof(nvmlEventData_t));
    assert_same_field(struct nv_event, device, nvmlEventData_t, device);
    assert_same_field(struct nv_event, type, nvmlEventData_t, eventType);
    assert_same_field(struct nv_event, data, nvmlEventData_t, eventData);
    assert_same_field(struct nv_event, gpu_instance, nvmlEventData_t, gpuInstanceId);
    assert_same_field(struct nv_event, compute_instance, nvmlEventData_t, computeInstanceId);
}

TEST(gpm_structs_match)
{
    assert_int_equal(sizeof(struct nv_gpm_support), sizeof(nvmlGpmSupport_t));
    assert_same_field(struct nv_gpm_support, version, nvmlGpmSupport_t, version);
    assert_same_field(struct nv_gpm_support, is_supported, nvmlGpmSupport_t, isSupportedDevice);

    assert_int_equal(sizeof(struct nv_gpm_metric), sizeof(nvmlGpmMetric_t));
    assert_same_field(struct nv_gpm_metric, id, nvmlGpmMetric_t, metricId);
    assert_same_field(struct nv_gpm_metric, status, nvmlGpmMetric_t, nvmlReturn);
    assert_same_field(struct nv_gpm_metric, value, nvmlGpmMetric_t, value);
    assert_same_field(struct nv_gpm_metric, names, nvmlGpmMetric_t, metricInfo);

    assert_same_field(struct nv_gpm_query, version, nvmlGpmMetricsGet_t, version);
    assert_same_field(struct nv_gpm_query, count, nvmlGpmMetricsGet_t, numMetrics);
    assert_same_field(struct nv_gpm_query, earlier, nvmlGpmMetricsGet_t, sample1);
    assert_same_field(struct nv_gpm_query, later, nvmlGpmMetricsGet_t, sample2);
    assert_same_field(struct nv_gpm_query, metrics[1], nvmlGpmMetricsGet_t, metrics[1]);
    assert_true(NV_GPM_ROOM >= (int)NVML_GPM_METRIC_MAX);
}

static double read_as_ours(nvmlValueType_t type, nvmlValue_t theirs)
{
    union nv_value ours;
    memcpy(&ours, &theirs, sizeof ours);
    return nv_number((int)type, ours);
}

TEST(every_type_of_value_is_read_from_its_own_member)
{
    assert_int_equal(sizeof(union nv_value), sizeof(nvmlValue_t));
    nvmlValue_t ones = {.ullVal = UINT64_MAX};
    assert_exactly(read_as_ours(NVML_VALUE_TYPE_DOUBLE, (nvmlValue_t){.dVal = 1.5}), 1.5);
    assert_exactly(read_as_ours(NVML_VALUE_TYPE_UNSIGNED_INT, ones), ones.uiVal);
    assert_exactly(read_as_ours(NVML_VALUE_TYPE_UNSIGNED_LONG, ones), ones.ulVal);
    assert_exactly(read_as_ours(NVML_VALUE_TYPE_UNSIGNED_LONG_LONG, ones), ones.ullVal);
    assert_exactly(read_as_ours(NVML_VALUE_TYPE_UNSIGNED_SHORT, ones), ones.usVal);
    nvmlValue_t negative = {.sllVal = -5000000000};
    assert_exactly(read_as_ours(NVML_VALUE_TYPE_SIGNED_LONG_LONG, negative), negative.sllVal);
    assert_exactly(read_as_ours(NVML_VALUE_TYPE_SIGNED_INT, negative), negative.siVal);
    assert_true(isnan(read_as_ours(NVML_VALUE_TYPE_COUNT, ones)));
}

TEST(texts_have_the_room_that_the_header_asks_for)
{
    struct device_facts facts;
    assert_true(sizeof facts.uuid >= NVML_DEVICE_UUID_V2_BUFFER_SIZE);
    assert_true(sizeof facts.name >= NVML_DEVICE_NAME_V2_BUFFER_SIZE);
    assert_true(sizeof facts.pci_bus_id >= NVML_DEVICE_PCI_BUS_ID_BUFFER_SIZE);
    assert_true(sizeof facts.driver_version >= NVML_SYSTEM_DRIVER_VERSION_BUFFER_SIZE);
}

/* Symbols are strings to us, so the compiler cannot check them: the header is read as text. */
static struct buffer read_header(void)
{
    struct buffer text = {0};
    int file = os_file_open(NVML_HEADER);
    assert_true(file >= 0);
    for (int64_t size; (size = os_read(file, buffer_reserve(&text, BUFSIZ), BUFSIZ)) > 0;)
        buffer_resize(&text, text.size + (size_t)size);
    os_close(file);
    return text;
}

static const char *passed_as(const char *parameter)
{
    if (strchr(parameter, '*') || strstr(parameter, "nvmlDevice_t") ||
        strstr(parameter, "nvmlEventSet_t") || strstr(parameter, "nvmlGpmSample_t"))
        return "pointer";
    if (strstr(parameter, "long long") || strstr(parameter, "uint64_t"))
        return "64 bits";
    return strcmp(parameter, "void") == 0 ? "nothing" : "32 bits";
}

/* How a function's parameters are passed, from the text that starts at their parenthesis. */
static struct buffer shape_of(const char *symbol, const char *parameters)
{
    struct buffer shape = {0};
    buffer_add_text(&shape, symbol);
    for (const char *at = parameters; *at && *at++ != ')'; at += strcspn(at, ",)")) {
        char *parameter = text_format("%.*s", (int)strcspn(at, ",)"), at);
        buffer_printf(&shape, ", %s", passed_as(parameter));
        free(parameter);
    }
    return shape;
}

static const char *declared_parameters(const char *header, const char *symbol)
{
    char declaration[128];
    snprintf(declaration, sizeof declaration, "DECLDIR %s", symbol);
    for (const char *at = header; (at = strstr(at, declaration));) {
        at += strlen(declaration);
        at += strspn(at, " ");
        if (*at == '(')
            return at;
    }
    fail_msg("nvml.h does not declare %s", symbol);
    return "";
}

TEST(every_symbol_is_declared_with_parameters_like_ours)
{
    static const struct {
        const char *parameters, *symbols[4];
    } functions[] = {
#define X(member, parameters, ...) {#parameters, {__VA_ARGS__}},
        NV_FUNCTIONS(X)
#undef X
    };
    struct buffer header = read_header();
    for (size_t i = 0; i < COUNT_OF(functions); i++) {
        for (const char *const *symbol = functions[i].symbols; *symbol; symbol++) {
            struct buffer ours = shape_of(*symbol, functions[i].parameters);
            struct buffer theirs = shape_of(*symbol, declared_parameters(header.data, *symbol));
            assert_written(&ours, theirs.data);
            buffer_free(&theirs);
        }
    }
    buffer_free(&header);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(statuses_match),
        cmocka_unit_test(selectors_match),
        cmocka_unit_test(field_numbers_match),
        cmocka_unit_test(gpm_numbers_match),
        cmocka_unit_test(memory_structs_match),
        cmocka_unit_test(process_entries_match),
        cmocka_unit_test(pci_struct_matches),
        cmocka_unit_test(sample_structs_match),
        cmocka_unit_test(sensor_structs_match),
        cmocka_unit_test(event_struct_matches),
        cmocka_unit_test(gpm_structs_match),
        cmocka_unit_test(every_type_of_value_is_read_from_its_own_member),
        cmocka_unit_test(texts_have_the_room_that_the_header_asks_for),
        cmocka_unit_test(every_symbol_is_declared_with_parameters_like_ours),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
