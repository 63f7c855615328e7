/* The text that PHP's serialize() writes. It is only ever read as data: an object is passed over, never made.
 * Reading shares `struct scan`, whose failures stick. White space between values is allowed. */
#ifndef ADMIN_WORDPRESS_PHP_H
#define ADMIN_WORDPRESS_PHP_H

#include "base/scan.h"

enum {
    PHP_KEY_SIZE = 33 /* an MD5 in hexadecimal, and a NUL */
};

/* The next value's text, whatever it is. */
struct text php_value(struct scan *scan);
/* Enters the next value and gives its length, if it is an array. */
bool php_open(struct scan *scan, int64_t *remaining);
/* Moves to the next value and returns true, or leaves the array and returns false. An integer key is its digits. */
bool php_member(struct scan *scan, int64_t *remaining, struct text *key);
/* New: the next value as json_encode() would see it. NULL, with a failed scan, where JSON cannot hold it. */
json_t *php_decode(struct scan *scan);

/* What serialize() makes of the value that json_decode() gives. */
void php_serialize(struct buffer *buffer, const json_t *value);
/* The key under which WordPress files an event with these args: md5(serialize($args)). */
int php_event_key(const json_t *args, char key[PHP_KEY_SIZE]);

#endif
