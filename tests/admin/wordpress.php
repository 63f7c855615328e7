<?php
// Gives an export to WordPress's own cron.php, and prints how many of its events that finds by hook and args.
// Usage: php wordpress.php WORDPRESS EXPORT SERIALIZED. The option is then saved to SERIALIZED as WordPress stores it.
declare(strict_types=1);

[, $wordpress, $export, $serialized] = $argv;
$option = json_decode(file_get_contents($export), true, 512, JSON_THROW_ON_ERROR);

function get_option(string $name): array
{
    return $GLOBALS['option'];
}

function update_option(string $name, array $value): bool
{
    throw new RuntimeException('WordPress took the option for one of an older version');
}

require "$wordpress/wp-includes/plugin.php";
require "$wordpress/wp-includes/cron.php";

$found = 0;
foreach (_get_cron_array() as $timestamp => $hooks) {
    foreach ($hooks as $hook => $entries) {
        foreach ($entries as $entry) {
            if (wp_next_scheduled($hook, $entry['args']) === $timestamp
                && wp_get_schedule($hook, $entry['args']) === $entry['schedule']) {
                $found++;
            } else {
                fwrite(STDERR, "Not found: $hook " . serialize($entry['args']) . "\n");
            }
        }
    }
}
file_put_contents($serialized, serialize($option));
echo $found;
