/* Reads JUnit XML as a stream of test cases. */
#include "report/junit.h"

#include <expat.h>
#include <stdlib.h>
#include <string.h>

#include "base/text.h"

/* expat 2.9 deprecates its position functions, for ones that older versions do not have. */
#pragma GCC diagnostic ignored "-Wdeprecated-declarations"

/* The parser holds a whole tag in memory, and a record for each open element. */
#define MAX_TAG (16 * MIB)
enum { CHUNK = 1024 * 1024, MAX_DEPTH = 256 };

/* An open <testsuite> or <testsuites>. Counts include those of the suites inside it. */
struct suite {
    uint64_t declared_cases, declared_failures;
    uint64_t cases, failures;
};

struct reading {
    XML_Parser parser;
    junit_visitor *visit;
    void *context;
    struct error *err;
    bool failed;
    unsigned depth, case_depth; /* the latter is 0 outside a testcase */
    XML_Index handled;          /* where the last event was */

    struct buffer suite, classname, name, message, trace, output;
    struct buffer *text; /* where the current element's text goes, or NULL */
    struct test_case test;
    bool not_run, never_started;

    struct suite suites[MAX_DEPTH + 1]; /* by depth */
    bool miscounts;                     /* its `tests` is no count of cases */
    bool has_failure;
    struct junit_summary summary;
};

static void reading_release(struct reading *reading)
{
    XML_ParserFree(reading->parser);
    buffer_release(&reading->suite);
    buffer_release(&reading->classname);
    buffer_release(&reading->name);
    buffer_release(&reading->message);
    buffer_release(&reading->trace);
    buffer_release(&reading->output);
}

static void stop(struct reading *reading)
{
    reading->failed = true;
    XML_StopParser(reading->parser, XML_FALSE);
}

static void refuse(struct reading *reading, const char *reason)
{
    error_format(reading->err, ERR_INTEGRITY, "%s", reason);
    stop(reading);
}

static const char *attribute(const XML_Char **attributes, const char *name)
{
    for (; *attributes; attributes += 2) {
        if (text_equal(attributes[0], name))
            return attributes[1];
    }
    return "";
}

static void add_capped(struct buffer *buffer, const char *text, size_t size)
{
    size_t room = JUNIT_MAX_TEXT + 1 - buffer->size;

    buffer_add(buffer, text, size < room ? size : room);
}

static void set_text(struct buffer *buffer, const char *text)
{
    buffer_reserve(buffer, 1);
    buffer_truncate(buffer, 0);
    add_capped(buffer, text, strlen(text));
}

static uint64_t number(const XML_Char **attributes, const char *name)
{
    uint64_t value;

    return text_to_unsigned(attribute(attributes, name), 10, &value) ? value : 0;
}

static void begin_suite(struct reading *reading, const XML_Char **attributes)
{
    const char *name = attribute(attributes, "name");
    struct suite *suite = &reading->suites[reading->depth];

    if (text_equal(name, "pytest") || text_equal(name, "pytest tests"))
        reading->summary.dialect = JUNIT_PYTEST;
    else if (text_equal(name, "AllTests"))
        reading->summary.dialect = JUNIT_GOOGLETEST;
    /* pytest counts subtests and errors in teardown. Catch2 and doctest count assertions. */
    reading->miscounts |= reading->summary.dialect == JUNIT_PYTEST ||
                          text_equal(attribute(attributes, "hostname"), "tbd") ||
                          *attribute(attributes, "doctest_version");
    suite->declared_cases = number(attributes, "tests");
    suite->declared_failures = number(attributes, "failures") + number(attributes, "errors");
    set_text(&reading->suite, name);
}

static void begin_case(struct reading *reading, const XML_Char **attributes)
{
    const char *classname = attribute(attributes, "classname");
    const char *status = attribute(attributes, "status"), *result = attribute(attributes, "result");
    double seconds = strtod(attribute(attributes, "time"), NULL);

    reading->case_depth = reading->depth;
    reading->not_run = text_equal(status, "notrun");
    /* GoogleTest gives no time of start to a test that it skips without entering it. */
    reading->never_started = text_starts(attribute(attributes, "timestamp"), "1970-01-01") ||
                             text_starts(attribute(attributes, "timestamp"), "1969-12-31");
    reading->test = (struct test_case){ .seconds = seconds > 0 && seconds < 1e9 ? seconds : 0 };
    if (text_equal(status, "fail"))
        reading->test.result = TEST_FAILED;
    else if (reading->not_run || text_equal(status, "disabled") || text_equal(result, "skipped"))
        reading->test.result = TEST_SKIPPED;
    /* Bazel writes no classname for a test program that has no XML output of its own. */
    set_text(&reading->classname, *classname ? classname : buffer_text(&reading->suite));
    set_text(&reading->name, attribute(attributes, "name"));
    set_text(&reading->message, "");
    set_text(&reading->trace, "");
    set_text(&reading->output, "");
}

/* CTest writes a test that it could not start as skipped, though it counts it as failed. The skips
 * that a test asks for have a message such as SKIP_RETURN_CODE=77. */
static bool could_not_start(const struct reading *reading, const char *message)
{
    return reading->not_run &&
           (text_starts(message, "Unable to find") ||
            text_starts(message, "Required Files Missing") ||
            text_starts(message, "Fixture dependency failed") ||
            text_starts(message, "Missing Configuration") || text_starts(message, "Failed to"));
}

static void begin_case_part(struct reading *reading, const char *name, const char *message)
{
    struct test_case *test = &reading->test;
    bool is_failure = text_equal(name, "failure"), is_skip = text_equal(name, "skipped");

    if (is_failure || text_equal(name, "error") || (is_skip && could_not_start(reading, message))) {
        if (!test_failed(test) || !reading->message.size)
            set_text(&reading->message, message);
        if (reading->trace.size)
            add_capped(&reading->trace, "\n", 1);
        test->result = is_failure ? TEST_FAILED : TEST_ERROR;
        reading->text = &reading->trace;
    } else if (is_skip && !test_failed(test)) {
        test->result = TEST_SKIPPED;
        set_text(&reading->message, message);
    } else if (text_equal(name, "flakyFailure") || text_equal(name, "flakyError")) {
        test->flaky = true;
    } else if (text_equal(name, "system-out") || text_equal(name, "system-err")) {
        reading->text = &reading->output;
    }
}

static void begin_suite_error(struct reading *reading, const char *element, const char *message)
{
    const XML_Char *attributes[] = { "name", "(suite)", NULL };

    begin_case(reading, attributes);
    begin_case_part(reading, element, message);
    reading->test.is_whole_suite = true;
}

static void begin_outside_case(struct reading *reading, const char *name,
                               const XML_Char **attributes)
{
    reading->suites[reading->depth] = (struct suite){ 0 };
    if (text_equal(name, "testcase"))
        begin_case(reading, attributes);
    else if (text_starts(name, "testsuite"))
        begin_suite(reading, attributes);
    else if (text_equal(name, "error") || text_equal(name, "failure"))
        begin_suite_error(reading, name, attribute(attributes, "message"));
}

static void begin_element(void *context, const XML_Char *name, const XML_Char **attributes)
{
    struct reading *reading = context;

    reading->handled = XML_GetCurrentByteIndex(reading->parser);
    if (++reading->depth > MAX_DEPTH)
        refuse(reading, "its elements are nested too deeply");
    else if (reading->depth == 1 && !text_starts(name, "testsuite"))
        refuse(reading, "it is not JUnit XML: the first element is no <testsuite>");
    else if (reading->case_depth && reading->depth == reading->case_depth + 1)
        begin_case_part(reading, name, attribute(attributes, "message"));
    else if (!reading->case_depth)
        begin_outside_case(reading, name, attributes);
}

static void end_case(struct reading *reading, struct suite *suite)
{
    struct test_case *test = &reading->test;

    reading->case_depth = 0;
    test->classname = buffer_text(&reading->classname);
    test->name = buffer_text(&reading->name);
    test->message = buffer_text(&reading->message);
    test->detail = buffer_text(reading->trace.size ? &reading->trace : &reading->output);
    test->flaky = test->flaky && test->result == TEST_PASSED;
    if (!test_failed(test))
        test->detail = "";
    /* GoogleTest's failure in a suite's set-up has no name. */
    test->is_whole_suite |=
        test_failed(test) && (!*test->name || text_equal(test->message, "collection failure") ||
                              text_equal(test->message, "internal error"));

    /* pytest writes an empty case for the test in which it was interrupted. */
    if (reading->summary.dialect == JUNIT_PYTEST && !*test->name && test->result == TEST_PASSED) {
        reading->summary.was_interrupted = true;
        return;
    }
    suite->cases++;
    suite->failures += test_failed(test) || test->flaky;
    reading->has_failure |= test_failed(test);
    if (!reading->not_run)
        reading->summary.failed_fast =
            reading->has_failure && test->result == TEST_SKIPPED && reading->never_started;
    if (!reading->visit(reading->context, test, reading->err))
        stop(reading);
}

static void end_suite(struct reading *reading, struct suite *suite, struct suite *parent)
{
    if (suite->declared_cases > suite->cases && !reading->miscounts) {
        reading->summary.missing_cases += suite->declared_cases - suite->cases;
        suite->cases = suite->declared_cases;
    }
    if (suite->declared_failures && !suite->failures) {
        begin_suite_error(reading, "error",
                          "the suite counts a failure that none of its tests has");
        end_case(reading, suite);
    }
    parent->cases += suite->cases;
    parent->failures += suite->failures;
}

static void end_element(void *context, const XML_Char *name)
{
    struct reading *reading = context;
    unsigned depth = reading->depth--;

    (void)name;
    reading->handled = XML_GetCurrentByteIndex(reading->parser);
    reading->text = NULL;
    if (reading->failed)
        return;
    if (depth == reading->case_depth)
        end_case(reading, &reading->suites[depth - 1]);
    else if (!reading->case_depth)
        end_suite(reading, &reading->suites[depth], &reading->suites[depth - 1]);
}

static void add_text(void *context, const XML_Char *text, int size)
{
    struct reading *reading = context;

    reading->handled = XML_GetCurrentByteIndex(reading->parser);
    if (reading->text)
        add_capped(reading->text, text, (size_t)size);
}

static void begin_doctype(void *context, const XML_Char *name, const XML_Char *system_id,
                          const XML_Char *public_id, int has_declarations)
{
    (void)name;
    (void)system_id;
    (void)public_id;
    if (has_declarations)
        refuse(context, "it has declarations of its own, which no test runner writes");
}

/* Some runners copy a test's output as it is, with control characters that XML forbids. */
static void replace_controls(char *data, size_t size)
{
    for (size_t i = 0; i < size; i++) {
        if ((unsigned char)data[i] < ' ' && data[i] != '\n' && data[i] != '\t' && data[i] != '\r')
            data[i] = '?';
    }
}

bool junit_read_with_summary(int fd, junit_visitor *visit, void *context, struct junit_summary *out,
                             struct error *err)
{
    CLEANUP(reading_release)
    struct reading reading = {
        .parser = XML_ParserCreate(NULL), .visit = visit, .context = context, .err = err
    };
    XML_Index total = 0;

    XML_SetUserData(reading.parser, &reading);
    XML_SetElementHandler(reading.parser, begin_element, end_element);
    XML_SetCharacterDataHandler(reading.parser, add_text);
    XML_SetStartDoctypeDeclHandler(reading.parser, begin_doctype);
    for (ssize_t got = 1; got > 0; total += got) {
        char *chunk = XML_GetBuffer(reading.parser, CHUNK);

        got = chunk ? read(fd, chunk, CHUNK) : -1;
        if (got < 0)
            return error_errno(err, "read");
        if (got == 0 && total == 0)
            return error_set(err, ERR_INTEGRITY, "the file is empty");
        replace_controls(chunk, (size_t)got);
        if (XML_ParseBuffer(reading.parser, (int)got, got == 0) != XML_STATUS_OK)
            return !reading.failed &&
                   error_set(err, ERR_INTEGRITY, "malformed XML in line %lu: %s",
                             (unsigned long)XML_GetCurrentLineNumber(reading.parser),
                             XML_ErrorString(XML_GetErrorCode(reading.parser)));
        if (total - reading.handled > (XML_Index)MAX_TAG)
            return error_set(err, ERR_INTEGRITY, "one tag is longer than 16 MiB");
    }
    *out = reading.summary;
    return true;
}

bool junit_read(int fd, junit_visitor *visit, void *context, struct error *err)
{
    struct junit_summary unused;

    return junit_read_with_summary(fd, visit, context, &unused, err);
}
