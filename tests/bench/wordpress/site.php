<?php
// WordPress's side of the comparison: php site.php WORDPRESS DIRECTORY (install SIZE | round DUE)
// The database listens on DIRECTORY/socket. A round prints the seconds that an idle tick, a look-up, a write and
// a run took, leaving out the time that WordPress takes to start.
declare(strict_types=1);

const ROUND_SECONDS = 0.2;
const HOOKS = 20;
const DAY = 86400;

function check(bool $condition, string $what): void
{
    if (!$condition) {
        fwrite(STDERR, "WordPress: not so: $what\n");
        exit(1);
    }
}

function configure(string $wordpress, string $directory, bool $installing): void
{
    define('ABSPATH', "$wordpress/");
    define('WP_CONTENT_DIR', $directory);
    define('WP_INSTALLING', $installing);
    define('WP_HOME', 'http://wordpress.invalid');
    define('WP_SITEURL', WP_HOME);
    define('DB_HOST', "localhost:$directory/socket");
    define('DB_NAME', 'wordpress');
    define('DB_USER', 'root');
    define('DB_PASSWORD', '');
    define('DB_CHARSET', 'utf8mb4');
    define('DB_COLLATE', '');
    $_SERVER['HTTP_HOST'] = 'wordpress.invalid';
    // As in wp-cron.php, starting up then spawns nothing.
    $_SERVER['REQUEST_URI'] = '/wp-cron.php';

    // Nothing leaves the machine, and WordPress's own chores stay out of the schedule.
    require_once ABSPATH . 'wp-includes/plugin.php';
    add_filter('pre_http_request', fn (): WP_Error => new WP_Error('blocked', 'The benchmark makes no requests.'));
    add_filter('pre_wp_mail', '__return_false');
    add_filter('pre_schedule_event', '__return_false');
    // Its usual way to die is a page, and a successful exit.
    add_filter('wp_die_handler', fn (): callable => fn (mixed $message) => check(false, print_r($message, true)));
}

function create_database(string $directory): void
{
    $server = new mysqli('localhost', DB_USER, DB_PASSWORD, null, null, "$directory/socket");
    $server->query('CREATE DATABASE ' . DB_NAME);
    $server->close();
}

/** Adds events of the plain shape in one write, where a call each would take hours. */
function add_events(array $crons, int $count, int $start): void
{
    for ($index = 0; $index < $count; $index++) {
        $event = ['schedule' => false, 'args' => [$index]];
        $crons[$start + intdiv($index, 100)]['hook_' . $index % HOOKS][md5(serialize([$index]))] = $event;
    }
    ksort($crons);
    check(_set_cron_array($crons), 'the events are saved');
}

/** @return array{float, int} the seconds that a call took, and the number of calls */
function repeat(callable $operation): array
{
    $calls = 0;
    $start = hrtime(true);
    do {
        $operation($calls++);
        $elapsed = (hrtime(true) - $start) / 1e9;
    } while ($elapsed < ROUND_SECONDS);
    return [$elapsed / $calls, $calls];
}

function time_writes(): float
{
    $due = time() + 2 * DAY;
    [$cost, $written] = repeat(fn (int $call) => check(wp_schedule_single_event($due, 'written', [$call]), 'a write'));
    check(wp_unschedule_hook('written') === $written, 'every write arrived');
    return $cost;
}

function time_runs(int $due): void
{
    $runs = 0;
    for ($hook = 0; $hook < HOOKS; $hook++) {
        add_action("hook_$hook", function () use (&$runs): void {
            $runs++;
        });
    }
    add_events(_get_cron_array(), $due, time() - DAY);
    // The script may end the process itself.
    $start = hrtime(true);
    register_shutdown_function(function () use (&$runs, $due, $start): void {
        echo (hrtime(true) - $start) / 1e9 / $due, "\n";
        check($runs === $due && wp_get_ready_cron_jobs() === [], 'each due event ran once');
    });
    require ABSPATH . 'wp-cron.php';
}

[, $wordpress, $directory, $command, $count] = $argv;
configure($wordpress, $directory, $command === 'install');
if ($command === 'install') {
    create_database($directory);
}
$table_prefix = 'wp_';
require ABSPATH . 'wp-settings.php';

if ($command === 'install') {
    require ABSPATH . 'wp-admin/includes/upgrade.php';
    wp_install('Benchmark', 'admin', 'admin@wordpress.invalid', false);
    add_events([], (int) $count, time() + DAY);
    echo $wp_version, "\n";
} else {
    remove_filter('pre_schedule_event', '__return_false');
    $_SERVER['REQUEST_URI'] = '/';
    echo repeat(fn () => check(_wp_cron() === 0, 'nothing is due'))[0], "\n";
    echo repeat(fn () => check(wp_next_scheduled('hook_0', [0]) > 0, 'the event is found'))[0], "\n";
    echo time_writes(), "\n";
    time_runs((int) $count);
}
