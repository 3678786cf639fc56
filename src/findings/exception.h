/* What the finding about an exception looks for in its message. */
#ifndef GPUTIME_FINDINGS_EXCEPTION_H
#define GPUTIME_FINDINGS_EXCEPTION_H

/* The fixed phrase by which the finding would explain the message, or NULL. */
const char *exception_explained_sign(const char *message);

#endif
