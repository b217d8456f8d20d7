#include "pkg/rpm/sqlite.h"

#include <sqlite3.h>
#include <string.h>

#include "base/vec.h"

enum { FILE_HEADER_SIZE = 100, WRITE_VERSION = 18, READ_VERSION = 19, ROLLBACK_JOURNAL = 1 };

struct connection {
    sqlite3 *db;
    sqlite3_stmt *rows;
    sqlite3_blob *blob;
};

static void connection_release(struct connection *connection)
{
    sqlite3_blob_close(connection->blob);
    sqlite3_finalize(connection->rows);
    sqlite3_close(connection->db);
}

static bool succeeded(const struct connection *connection, int status, struct error *err)
{
    return status == SQLITE_OK ||
           error_set(err, ERR_INTEGRITY, "sqlite: %s", sqlite3_errmsg(connection->db));
}

/* Asking the library to change the journal mode would also stamp the file with the host's version
 * of it. */
bool sqlite_park(struct database_file file, struct error *err)
{
    static const char magic[] = "SQLite format 3";

    if (file.size < FILE_HEADER_SIZE || memcmp(file.bytes, magic, sizeof magic) != 0)
        return error_set(err, ERR_INTEGRITY, "it is not an sqlite database");
    file.bytes[WRITE_VERSION] = file.bytes[READ_VERSION] = ROLLBACK_JOURNAL;
    return true;
}

struct rows {
    VEC_OF(sqlite3_int64);
};

static bool list_rows(struct connection *connection, struct arena *arena, struct rows *out,
                      struct error *err)
{
    /* Were Packages a view, a query could run for ever. */
    int status = sqlite3_db_config(connection->db, SQLITE_DBCONFIG_ENABLE_VIEW, 0, NULL);

    if (status == SQLITE_OK)
        status = sqlite3_prepare_v2(connection->db, "SELECT rowid FROM Packages ORDER BY rowid", -1,
                                    &connection->rows, NULL);
    if (!succeeded(connection, status, err))
        return false;
    while ((status = sqlite3_step(connection->rows)) == SQLITE_ROW)
        VEC_PUSH(arena, out, sqlite3_column_int64(connection->rows, 0));
    return status == SQLITE_DONE || succeeded(connection, status, err);
}

/* Writing through a blob handle moves no page, so the file keeps its size. */
static bool visit_row(struct connection *connection, sqlite3_int64 row, rpm_blob_visitor *visit,
                      void *context, struct error *err)
{
    AUTO_ARENA struct arena *arena = arena_new();
    bool changed = false;
    int status = connection->blob ? sqlite3_blob_reopen(connection->blob, row)
                                  : sqlite3_blob_open(connection->db, "main", "Packages", "blob",
                                                      row, true, &connection->blob);

    if (!succeeded(connection, status, err))
        return false;

    int size = sqlite3_blob_bytes(connection->blob);
    char *bytes = arena_alloc(arena, (size_t)size);
    return succeeded(connection, sqlite3_blob_read(connection->blob, bytes, size, 0), err) &&
           visit(context, (struct span){ bytes, (size_t)size }, &changed, err) &&
           (!changed ||
            succeeded(connection, sqlite3_blob_write(connection->blob, bytes, size, 0), err));
}

bool sqlite_visit(struct database_file file, rpm_blob_visitor *visit, void *context,
                  struct error *err)
{
    AUTO_ARENA struct arena *arena = arena_new();
    CLEANUP(connection_release) struct connection connection = { 0 };
    sqlite3_int64 size = (sqlite3_int64)file.size;
    struct rows rows = { 0 };

    if (!sqlite_park(file, err) ||
        !succeeded(&connection, sqlite3_open(":memory:", &connection.db), err) ||
        !succeeded(&connection,
                   sqlite3_deserialize(connection.db, "main", file.bytes, size, size, 0), err) ||
        !list_rows(&connection, arena, &rows, err))
        return false;
    VEC_EACH (row, rows) {
        if (!visit_row(&connection, *row, visit, context, err))
            return false;
    }

    /* Closing the handle is what commits. */
    int status = sqlite3_blob_close(connection.blob);
    connection.blob = NULL;
    return succeeded(&connection, status, err);
}
