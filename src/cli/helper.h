/* helper.h: subcommands that are programs of their own.
 *
 * `tenon serve` needs libraries that take longer to load than a small query takes to run, so it is
 * the program tenon-serve, which lies beside the command in a build and in its libexec folder once
 * installed. CMakeLists.txt names the helpers, through add_helper. */
#pragma once

/* If the first argument names a helper, the process becomes that helper. */
void helper_take_over(int argc, char **argv);
