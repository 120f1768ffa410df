#include "cli/record/shipping.h"

#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <signal.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

#include "cli/fleet/common.h"

enum {
    LONGEST_FINISH_MS = 10000
};

bool check_shipping(const struct arguments *arguments, struct error *error)
{
    const char *given = first_given(arguments, SHIPPING_OPTIONS);
    if (!arguments->values[OPTION_SHIP]) {
        return !given || FAIL(error, "--%s needs --ship.", given);
    }
    return !arguments->values[OPTION_ENV] ||
           FAIL(error, "--env starts nothing; run `gpuwhy ship` on each host instead of --ship.");
}

static bool is_hung_up(int line, int patience_ms)
{
    return poll(&(struct pollfd){line, POLLIN, 0}, 1, patience_ms) > 0;
}

static void tell_of_shipping(const char *message)
{
    notice(tell_user, "shipping: %s", message);
}

static bool ship_until_hung_up(const struct ship_settings *settings, struct store *store, int line)
{
    struct shipper shipper;
    struct error error;
    bool ok = shipper_init(&shipper, settings, store, &error);
    while (ok && !is_hung_up(line, (int)(shipper_pause(&shipper) / MILLISECOND))) {
        shipper_follow(&shipper);
    }
    ok = ok && shipper_finish(&shipper, FEED_JOB_IS_OVER, &error);
    if (!ok) {
        tell_of_shipping(error.message);
    }
    shipper_free(&shipper);
    return ok;
}

// Signals that are meant for the job must not end the shipper before the job's last steps.
static _Noreturn void keep_shipper(const struct ship_settings *settings, struct store *store,
                                   int line)
{
    static const int ignored[] = {SIGINT,  SIGTERM, SIGHUP,  SIGQUIT,
                                  SIGUSR1, SIGUSR2, SIGPIPE, SIGTTOU};
    for (size_t i = 0; i < COUNT_OF(ignored); i++) {
        signal(ignored[i], SIG_IGN);
    }
    signal(SIGCHLD, SIG_DFL);
    setpgid(0, 0);
    int nothing = open("/dev/null", O_RDWR);
    dup2(nothing, STDIN_FILENO);
    dup2(nothing, STDOUT_FILENO);
    for (bool is_last = false; !is_last;) {
        is_last = is_hung_up(line, 0);
        pid_t shipper = fork();
        if (shipper == 0) {
            _exit(ship_until_hung_up(settings, store, line) ? 0 : 1);
        }
        int status = 0;
        if (shipper > 0 && waitpid(shipper, &status, 0) == shipper && WIFEXITED(status)) {
            _exit(WEXITSTATUS(status));
        }
        is_hung_up(line, 1000);
    }
    _exit(1);
}

bool shipping_start(const struct arguments *arguments, const struct record_plan *plan,
                    struct shipping *shipping, struct error *error)
{
    if (!arguments->values[OPTION_SHIP]) {
        return true;
    }
    struct ship_settings settings;
    struct store *store =
        read_ship_options(arguments, arguments->values[OPTION_SHIP], &settings, error);
    if (!store) {
        return false;
    }
    settings.folder = plan->host_folder;
    settings.run = plan->run;
    settings.tell = tell_of_shipping;
    int ends[2] = {-1, -1};
    pid_t keeper = socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends) == 0 ? fork() : -1;
    if (keeper == 0) {
        close(ends[0]);
        keep_shipper(&settings, store, ends[1]);
    }
    if (keeper < 0) {
        notice(tell_of_shipping, "cannot start: %s. The job goes on.", strerror(errno));
        close(ends[0]);
    } else {
        *shipping = (struct shipping){keeper, ends[0]};
    }
    close(ends[1]);
    store_close(store);
    return true;
}

void shipping_finish(const struct shipping *shipping, const struct record_plan *plan)
{
    if (shipping->keeper == 0) {
        return;
    }
    shutdown(shipping->line, SHUT_WR);
    if (!is_hung_up(shipping->line, LONGEST_FINISH_MS)) {
        kill(-shipping->keeper, SIGKILL);
    }
    int status = 0;
    waitpid(shipping->keeper, &status, 0);
    close(shipping->line);
    if (status != 0) {
        notice(tell_of_shipping,
               "the last windows are not in the store. `gpuwhy ship %s --once`, with the same --to "
               "and --job, sends them.",
               plan->host_folder);
    }
}
