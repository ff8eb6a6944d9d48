/* Choosing the engine, and the steps of planning that are the same for every engine. */
#include "engine/engines.h"

#include "engine/code.h"
#include "engine/host_settings.h"
#include "engine/job_plan.h"
#include "engine/job_spec.h"
#include "hosts/job_size.h"
#include "mpirun/direct.h"

struct planning {
    const struct leader_engine_context *context;
    struct code *code;
    struct launcher launcher;
    struct job_plan plan;
    struct job_specs *specs;
    struct host_settings *settings;
};

static void *create(const struct leader_engine_context *context)
{
    struct planning *planning = xmalloc(sizeof *planning);
    *planning = (struct planning){context, code_new(context)};
    return planning;
}

static void on_launcher_found(void *arg, mpiboot_error *error)
{
    struct planning *planning = arg;
    const struct leader_engine_context *context = planning->context;
    const mpiboot_config *config = context->sup->config;
    if (error && launcher_is_needed(config, context->sup->hosts)) {
        raise_error(context->faults, error);
        return;
    }
    /* A launcher that is there but cannot be understood is no reason to do without it unasked. */
    bool is_direct = engine_is(config, ENGINE_DIRECT) ||
                     (error && mpiboot_error_code(error) == MPIBOOT_E_NOT_FOUND);
    if (is_direct) {
        mpiboot_error_free(error);
        error = NULL;
    }
    context->preflight->is_direct = is_direct;
    context->preflight->lacks_mpi = !planning->launcher.path;
    context->on_chosen(context->arg, is_direct ? &direct_leader_engine : &mpirun_leader_engine,
                       &planning->plan);
    if (error ||
        job_plan_early(&planning->plan, context->sup, &planning->launcher, is_direct, &error) < 0) {
        raise_error(context->faults, error);
        return;
    }
    planning->specs = job_specs_new(context->sup, &planning->plan.launch, &planning->launcher);
    code_read(planning->code, context->on_prepared, context->arg);
}

static void prepare(void *planner)
{
    struct planning *planning = planner;
    struct supervisor *sup = planning->context->sup;
    mpiboot_error *error = NULL;
    if (direct_check_options(sup->config, sup->hosts, &error) < 0) {
        raise_error(planning->context->faults, error);
        return;
    }
    /* A host that joins a running job is compared with the leader at once. */
    bool wants_version = planning->context->is_thorough || job_recovers(sup->config);
    launcher_look_for(&planning->launcher, sup, wants_version, on_launcher_found, planning);
}

static void abandon(void *planner, struct buf *waiting_for)
{
    struct planning *planning = planner;
    code_abandon(planning->code, waiting_for);
    if (launcher_abandon(&planning->launcher))
        buf_printf(waiting_for, "waiting for %s to answer",
                   config_text(planning->context->sup->config, OPT_MPIRUN));
}

static struct job_spec job_spec(void *planner, const struct member *member)
{
    const struct planning *planning = planner;
    struct job_spec spec = job_specs_for(planning->specs, member);
    code_describe(planning->code, &spec);
    return spec;
}

static void serve_code(void *planner, const struct member *member, const struct message *message,
                       int64_t began)
{
    code_serve(((struct planning *)planner)->code, member, message, began);
}

/* Before an ordinary job, a worker names its MPI only if its build is not the leader's. */
static bool has_other_mpi(const struct preflight *preflight)
{
    for (size_t i = 0; i < json_array_size(preflight->hosts); i++)
        if (json_is_string(json_object_get(json_array_get(preflight->hosts, i), "mpi")))
            return true;
    return false;
}

static void complete_facts(void *planner)
{
    const struct planning *planning = planner;
    const json_t *hosts = planning->context->preflight->hosts;
    for (size_t i = 0; i < json_array_size(hosts); i++) {
        json_t *facts = json_array_get(hosts, i);
        const json_t *theirs = json_object_get(facts, "mpi");
        if (!theirs && !is_blank(planning->launcher.version))
            json_object_set_new(facts, "mpi", js_text(planning->launcher.version));
        else if (json_is_null(theirs) && !planning->context->is_thorough)
            json_object_del(facts, "mpi");
    }
}

static void finish_plan(void *arg, mpiboot_error *error)
{
    struct planning *planning = arg;
    const struct leader_engine_context *context = planning->context;
    if (error || job_plan_finally(&planning->plan, context, &error) < 0) {
        raise_error(context->faults, error);
        return;
    }
    struct strv forwarded = {0};
    job_specs_list_forwarded(planning->specs, &forwarded);
    free(planning->settings);
    planning->settings =
        host_settings_send(context, &planning->plan.launch, planning->plan.planned, &forwarded);
    strv_free(&forwarded);
    context->on_planned(context->arg, planning->plan.launch.ranks);
}

static void plan(void *planner)
{
    struct planning *planning = planner;
    if (planning->launcher.path && !planning->launcher.version &&
        has_other_mpi(planning->context->preflight))
        launcher_look_up_version(&planning->launcher, finish_plan);
    else
        finish_plan(planning, NULL);
}

static struct span prefix(void *planner)
{
    return job_specs_prefix(((struct planning *)planner)->specs);
}

static int before_go(void *planner, const struct attempt *attempt)
{
    struct planning *planning = planner;
    code_note_start(planning->code);
    host_settings_revise(planning->settings, attempt_placement(attempt));
    return host_settings_master_port(planning->settings, attempt_ranks(attempt).of[0].member);
}

const struct planner job_planner = {
    .create = create,
    .prepare = prepare,
    .abandon = abandon,
    .job_spec = job_spec,
    .complete_facts = complete_facts,
    .plan = plan,
    .prefix = prefix,
    .before_go = before_go,
    .serve_code = serve_code,
};
