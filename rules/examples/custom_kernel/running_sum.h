/* The kernel that running_sum.rules binds to acme.running_sum. */
#ifndef RUNNING_SUM_H
#define RUNNING_SUM_H

#include <stddef.h>

void acme_running_sum(const float* x, size_t rows, size_t columns, float* y);

#endif
