// Does the work of many runs of ingot-run in one process, since opening a GPU takes most of a
// second. Each line of the input has the flags of one run, between tabs. The output has a line
// "status N" for each, after any error.
#include "tools/client/CommandLine.h"
#include "tools/client/Invocation.h"

#include <iostream>
#include <sstream>
#include <string>
#include <vector>

using namespace ingot::client;

static Status run(const InvocationFlags &flags) {
  INGOT_TRY_ASSIGN(Invocation invocation, Invocation::prepare(flags));
  INGOT_TRY_ASSIGN(Invocation::Tensors outputs, invocation.call());
  return invocation.deliver(outputs, /*printRest=*/false);
}

int main(int, char **argv) {
  for (std::string line; std::getline(std::cin, line);) {
    std::vector<std::string> words;
    std::istringstream fields(line);
    for (std::string word; std::getline(fields, word, '\t');)
      words.push_back(word);
    std::vector<char *> arguments = {argv[0]};
    for (std::string &word : words)
      arguments.push_back(word.data());

    CommandLine commandLine("ingot-batch", "One run.", "");
    InvocationFlags flags;
    flags.declare(commandLine);
    int status = commandLine.run(static_cast<int>(arguments.size()), arguments.data(),
                                 [&] { return run(flags); });
    std::cout << "status " << status << '\n' << std::flush;
  }
}
