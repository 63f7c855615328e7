/* Import and export against the real things: the options of real sites, and WordPress itself. */
#include "support/transfers.h"

#include <glob.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

static const char *setting(const char *name, const char *otherwise)
{
    const char *value = getenv(name);

    return value ? value : otherwise;
}

static void assert_round_trip(struct site *site, const char *text, const char *expected)
{
    const struct transfer_report *in = import_bytes(site->cron, text, strlen(text), 0);
    const struct transfer_report *out = export_text(site->cron, WPCRON_AS_WORDPRESS);

    assert_true(in->result > 0);
    assert_string_equal(in->notices, "");
    assert_result(out->result, in->result);
    assert_string_equal(out->notices, "");
    assert_string_equal(out->output, expected);
    assert_result(import_bytes(site->cron, text, strlen(text), 0)->result, 0);
    assert_result(wpcron_cancel(site->cron, ALL), in->result);
}

static void options_of_real_sites_come_back_byte_for_byte(struct site *site)
{
    const char *folder = setting("WPCRON_SITE_OPTIONS", "../shared/cases/wordpress-options");
    glob_t files;

    if (glob(formatted("%s/*.json", folder), 0, NULL, &files) != 0) {
        print_message("Skipped: WPCRON_SITE_OPTIONS names no folder of NAME.json and NAME.ser pairs\n");
        skip();
    }
    for (size_t i = 0; i < files.gl_pathc; i++) {
        const char *path = files.gl_pathv[i];
        const char *as_json = read_file(path, NULL);
        const char *spellings[] = {
            as_json,
            read_file(formatted("%.*s.ser", (int)(strlen(path) - strlen(".json")), path), NULL),
            keep(json_dumps(keep_json(json_loads(as_json, 0, NULL)), JSON_INDENT(4))),
        };
        for (size_t j = 0; j < COUNT_OF(spellings); j++) {
            assert_round_trip(site, spellings[j], as_json);
            assert_round_trip(site, formatted("\xef\xbb\xbf\r\n\r\n    %s\r\n\r\n", spellings[j]), as_json);
        }
    }
    globfree(&files);
}

static void add_real(json_t *list, double value)
{
    if (isfinite(value))
        assert_ok(json_array_append_new(list, json_pack("[f]", value)));
}

/* Kept: args whose serialization is easy to get wrong. */
static json_t *awkward_args(void)
{
    json_t *list = json("[[], [1], ['1'], [1.0], [true, false, null], [0.0, -0.0, -1.5, 0.1, 100.0, 1234.5678],"
                        " ['é', '日本語', '😀', '', 'a\\\";b\\\\/\\n'], [[1, [2, {}]], {'b': 1, 'a': [2.5]}],"
                        " {'name': 'x', '': 1}, {'0': 'a', '1': 'b'}, {'1': 'a', '0': 'b'},"
                        " {'-5': 1, '-0': 2, '05': 3, '+5': 4, ' 5': 5, '5 ': 6, '1.0': 7, '1e3': 8},"
                        " {'9223372036854775807': 1, '9223372036854775808': 2, '-9223372036854775808': 3,"
                        "  '-9223372036854775809': 4}, [9223372036854775807, -9223372036854775807]]");
    uint64_t bits = 1;

    assert_ok(json_array_append_new(list, json_pack("[s#]", "a\0b", 3)));
    for (int exponent = -1074; exponent < 1024; exponent++)
        add_real(list, ldexp(1, exponent));
    for (int exponent = -30; exponent < 30; exponent++) {
        add_real(list, pow(10, exponent));
        add_real(list, -1.234 * pow(10, exponent));
    }
    for (int i = soak(500, 20000); i > 0; i--) {
        double value;
        bits = bits * 6364136223846793005U + 1442695040888963407U;
        memcpy(&value, &bits, sizeof value);
        add_real(list, value);
    }
    return list;
}

static int run_php(const char *wordpress, const char *export, const char *serialized, const char *output)
{
    enum {
        NO_PHP = 127
    };
    pid_t child = start_child();

    if (child == 0) {
        if (freopen(output, "w", stdout))
            /* NOLINTNEXTLINE(clang-analyzer-optin.taint.GenericTaint): whoever runs the tests names the folder */
            execlp("php", "php", "tests/admin/wordpress.php", wordpress, export, serialized, (char *)NULL);
        _exit(NO_PHP);
    }

    int status = wait_for_child(child);
    return status == NO_PHP ? -1 : status;
}

static void wordpress_finds_every_exported_event(struct site *site)
{
    const char *wordpress = setting("WPCRON_WORDPRESS", "/usr/share/wordpress");
    const char *export = formatted("%s/export", site->directory);
    const char *serialized = formatted("%s/serialized", site->directory);
    const char *output = formatted("%s/output", site->directory);
    json_t *list = awkward_args();
    int64_t count = (int64_t)json_array_size(list);

    for (size_t i = 0; i < json_array_size(list); i++)
        add(site->cron, .hook = formatted(i % 2 ? "%zu" : "hé/%zu", i), .args = json_array_get(list, i),
            .timestamp = T + (int64_t)i % 7, .schedule = i % 3 ? NULL : "daily");

    const struct transfer_report *out = export_text(site->cron, WPCRON_AS_WORDPRESS);
    assert_result(out->result, count);
    write_file(export, out->output, strlen(out->output));

    int status = access(wordpress, R_OK) == 0 ? run_php(wordpress, export, serialized, output) : -1;
    if (status == -1) {
        print_message("Skipped: it needs php, and WordPress in %s or $WPCRON_WORDPRESS\n", wordpress);
        skip();
    }
    assert_int_equal(status, 0);
    assert_string_equal(read_file(output, NULL), formatted("%lld", (long long)count));

    /* No notice means that each of PHP's values was read back to the same key. */
    size_t size;
    const char *stored = read_file(serialized, &size);
    const struct transfer_report *in = import_bytes(open_handle(site, OPTIONS(.name = "other")), stored, size, 0);
    assert_result(in->result, count);
    assert_string_equal(in->notices, "");
}

int main(void)
{
    static const struct site_case cases[] = {
        CASE(options_of_real_sites_come_back_byte_for_byte, ANY_ONE),
        CASE(wordpress_finds_every_exported_event, ANY_ONE),
    };

    return run_on_every_store(cases);
}
