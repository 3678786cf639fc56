/* One profile of AWS's two shared files. */
#ifndef GPUTIME_EXPORT_AWS_PROFILE_H
#define GPUTIME_EXPORT_AWS_PROFILE_H

#include "base/buffer.h"
#include "base/error.h"

#define LARGEST_AWS_FILE MIB

struct aws_profile {
    const char *name;
    bool exists;
    struct text_list credentials, config; /* each file's "key=value" */
};

/* NULL is the profile that the environment chooses. Only "default" may be missing. */
bool aws_profile_load(struct aws_profile *profile, const char *name, struct error *err);

/* Adds what the text of one file has for the profile's name. */
void aws_profile_parse(struct aws_profile *profile, const char *text, bool is_config);

/* NULL if it is absent or empty. The first looks in one file, the second in both. */
const char *aws_profile_in(const struct text_list *file, const char *key);
const char *aws_profile_get(const struct aws_profile *profile, const char *key);

/* The variable, or else the key. */
const char *aws_setting(const struct aws_profile *profile, const char *variable_name,
                        const char *key);
void aws_profile_free(struct aws_profile *profile);

/* A token or a shared file, without white space at its end. Leaves the reason in errno. */
bool aws_read_file(const char *path, struct buffer *text);

#endif
