#include "export/files/formats.h"

const struct export_format *const export_formats[] = {&export_csv, &export_jsonl, &export_perfetto,
                                                      &export_tensorboard, NULL};
