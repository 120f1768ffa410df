// The page decoder against its oracle, the SQLite library.
#include "support/unit.h"

#include <sqlite3.h>
#include <stdio.h>

#include "base/text.h"
#include "io/atomic_file.h"
#include "io/sqlite/database.h"

// Integers of every width, nulls, and text from empty to several overflow pages long.
#define FILL                                                                                      \
    "with recursive n(i) as (select 1 union all select i + 1 from n where i < 20000) "            \
    "insert into t (id, number, words) select i * 3 - 900, "                                      \
    "  case when i % 11 then (1 - i % 2 * 2) * ((1 << (i % 63)) - i % 3) end, "                   \
    "  case when i % 7 then substr(hex(zeroblob(9000)), 1, case when i % 101 then i % 90 else i " \
    "end) || i end "                                                                              \
    "from n;"

static bool add_row(void *context, const struct row *row, struct error *error)
{
    (void)error;
    struct slice words = row_text(row, 2);
    text_add_format(context, "%lld %lld %lld %d ", (long long)row->cells[0],
                    (long long)row->cells[1], (long long)row->cells[3], row->cells[2] == UNKNOWN);
    text_add_bytes(context, words.bytes, words.length);
    text_add_char(context, '\n');
    return true;
}

static struct text scan(const char *path, bool with_library)
{
    static const struct wanted_column columns[] = {
        {"ID", COLUMN_REQUIRED}, {"number", 0}, {"words", COLUMN_TEXT}, {"later", 0}};
    struct text rows = {0};
    struct error error = {0};
    // A database with a journal beside it goes through the library. One of zeros holds no change.
    char journal[PATH_MAX];
    snprintf(journal, sizeof journal, "%s-journal", path);
    assert_true(!with_library || write_whole(journal, "", 1, &error));
    struct input *input = input_open(path, NULL, &error);
    struct database *database = database_open(input, &error);
    assert_non_null(database);

    struct table_scan table = {"t", columns, COUNT_OF(columns), add_row, &rows};
    database_scan(database, &table, &error);
    assert_string_equal(error.message, "");
    database_close(database);
    input_close(input);
    remove(journal);
    return rows;
}

static void assert_readers_agree(const char *statements)
{
    char *path = write_temporary_file("", 0);
    sqlite3 *writer;
    assert_int_equal(sqlite3_open(path, &writer), SQLITE_OK);
    assert_int_equal(sqlite3_exec(writer, statements, NULL, NULL, NULL), SQLITE_OK);
    sqlite3_close(writer);

    struct text direct = scan(path, false);
    struct text oracle = scan(path, true);
    assert_true(oracle.length > 100000);
    assert_int_equal(direct.length, oracle.length);
    assert_true(slice_is(slice_of(text_string(&direct)), text_string(&oracle)));
    text_free(&direct);
    text_free(&oracle);
    remove_temporary_file(path);
}

static void page_sizes(void **state)
{
    (void)state;
    assert_readers_agree("pragma page_size = 512; create table t (words, id, number);" FILL);
    assert_readers_agree("pragma page_size = 65536; create table t (id, number, words);" FILL);
}

static void keys(void **state)
{
    (void)state;
    assert_readers_agree("create table t (number, id integer primary key, words);" FILL);
    assert_readers_agree("create table t (number, id int primary key, words);" FILL);
    assert_readers_agree("create table t (id integer primary key desc, number, words);" FILL);
    assert_readers_agree(
        "create table t (number, words, id integer primary key) without rowid;" FILL);
}

static void tables_that_were_changed(void **state)
{
    (void)state;
    assert_readers_agree("pragma auto_vacuum = full; create table t (id, number, words);" FILL
                         "delete from t where id % 5 = 0 or id between 3000 and 9000;"
                         "alter table t add later; update t set later = id where id % 4 = 0;");
    assert_readers_agree("create table t (id, number, words);" FILL
                         "alter table t add later default 5;");
}

static void unusual_tables(void **state)
{
    (void)state;
    assert_readers_agree("pragma encoding = 'utf-16'; create table t (id, number, words);" FILL);
    assert_readers_agree("create table t (id, later as (id + 1), number, words);" FILL);
    assert_readers_agree(
        "create table t (id real, a,b,c,d,e,f,g,h,i,j,k,l,m,n,o,p,q,r,s,u,v,w,x,y,z,"
        "aa,ab,ac,ad,ae,af,ag,ah,ai,aj,ak,al,am,an,ao,ap,aq,ar,at,au,av, number, words);" FILL);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(page_sizes),
        cmocka_unit_test(keys),
        cmocka_unit_test(tables_that_were_changed),
        cmocka_unit_test(unusual_tables),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
