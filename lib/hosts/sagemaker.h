/* SageMaker's folder, /opt/ml. */
#pragma once

#include <limits.h>
#include <stdbool.h>

struct sagemaker_path {
    char text[PATH_MAX];
};

struct sagemaker_path sagemaker_path(const char *below);
bool on_sagemaker(void);
