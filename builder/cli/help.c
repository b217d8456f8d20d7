#include "cli/help.h"

#include <stdio.h>
#include <string.h>

#include "base/text.h"
#include "cli/parse.h"

enum { WIDTH = 80, LABEL_WIDTH = 24 };

const char *help_option_label(const struct option_spec *spec, struct arena *arena)
{
    return arena_printf(arena, "%s--%s%s%s",
                        spec->letter ? arena_printf(arena, "-%c, ", spec->letter) : "", spec->name,
                        spec->value ? " " : "", spec->value ? spec->value : "");
}

const char *help_usage(const struct command *command, struct arena *arena)
{
    return text_trim(arena, arena_printf(arena, "cloche %s [OPTIONS] %s", command->name,
                                         command->operands ? command->operands : ""));
}

/* Fills lines from column `indent`, where the cursor already is. */
static void print_wrapped(const char *text, size_t indent, struct arena *arena)
{
    struct strings words = strings_split(arena, text, " \n");
    size_t column = indent;

    VEC_EACH (word, words) {
        if (column > indent && column + 1 + strlen(*word) > WIDTH) {
            printf("\n%*s", (int)indent, "");
            column = indent;
        }
        column += (size_t)printf("%s%s", column > indent ? " " : "", *word);
    }
    putchar('\n');
}

static void print_row(const char *label, int width, const char *summary, struct arena *arena)
{
    printf("  %-*s ", width, label);
    print_wrapped(summary, (size_t)width + 3, arena);
}

static void print_options(const char *title, const struct option_spec *specs, struct arena *arena)
{
    if (specs && specs->name)
        printf("\n%s:\n", title);
    for (const struct option_spec *spec = specs; spec && spec->name; spec++)
        print_row(help_option_label(spec, arena), LABEL_WIDTH, spec->summary, arena);
}

struct strings help_paragraphs(const char *text, struct arena *arena)
{
    return strings_split(arena, text_replace(arena, text ? text : "", "\n\n", "\f"), "\f");
}

static void print_paragraphs(const char *text, struct arena *arena)
{
    struct strings paragraphs = help_paragraphs(text, arena);

    VEC_EACH (paragraph, paragraphs) {
        putchar('\n');
        if (**paragraph == ' ')
            puts(*paragraph);
        else
            print_wrapped(*paragraph, 0, arena);
    }
}

void help_print(const struct command *command, struct arena *arena)
{
    if (command) {
        printf("Usage: %s\n", help_usage(command, arena));
        print_paragraphs(command->summary, arena);
        print_paragraphs(command->details, arena);
        print_options("Options", command->options, arena);
        puts("\n'cloche --help' lists the options that all commands take.");
        return;
    }
    puts("Usage: cloche COMMAND [OPTIONS] [ARGUMENTS]\n\n"
         "Builds locked, reproducible Linux environments for aarch64 and x86_64 from a\n"
         "recipe, and runs builds and tests in them. It needs no root.\n\nCommands:");
    for (const struct command *const *each = commands; *each; each++)
        print_row((*each)->name, 9, (*each)->summary, arena);
    print_options("Options of all commands", common_options, arena);
    puts("\n'cloche help COMMAND' describes one command.");
}
