/* mpiboot train. */
#include "cli/cli.h"

static int train(const struct invocation *invocation)
{
    return see_job_through(mpiboot_job_start_training, invocation);
}

const struct command command_train = {
    .name = "train",
    .summary = "be the entry point of a SageMaker training image",
    .example = "SAGEMAKER_PROGRAM=train.py mpiboot train",
    .usual = "--slots --env --max-restarts",
    .details =
        "Runs the training job that /opt/ml (or SAGEMAKER_BASE_DIR) describes, as mpiboot run "
        "would. The script is named by SAGEMAKER_PROGRAM or the hyperparameter sagemaker_program, "
        "and gets the arguments and SM_* variables that SageMaker's training toolkit would give "
        "it. In a Dockerfile, write ENTRYPOINT [\"mpiboot\"]; SageMaker adds the word train.",
    .uses = MPIBOOT_FOR_JOB,
    .run = train,
};
