// A plugin that keeps clang-tidy to the project's own declarations, as clangd does. Otherwise the
// first check to ask for a node's parent walks all of MLIR, which takes ten times as long as the
// rest.

#include "clang/AST/ASTConsumer.h"
#include "clang/AST/ASTContext.h"
#include "clang/Basic/SourceManager.h"
#include "clang/Frontend/FrontendAction.h"
#include "clang/Frontend/FrontendPluginRegistry.h"

#include <memory>
#include <string>
#include <vector>

using namespace clang;

namespace {

struct NarrowScope : ASTConsumer {
  void HandleTranslationUnit(ASTContext &context) override {
    std::vector<Decl *> scope;
    for (Decl *decl : context.getTranslationUnitDecl()->noload_decls())
      if (decl->getLocation().isValid() &&
          !context.getSourceManager().isInSystemHeader(decl->getLocation()))
        scope.push_back(decl);
    context.setTraversalScope(scope);
  }
};

struct NarrowScopeAction : PluginASTAction {
  std::unique_ptr<ASTConsumer> CreateASTConsumer(CompilerInstance &, StringRef) override {
    return std::make_unique<NarrowScope>();
  }
  bool ParseArgs(const CompilerInstance &, const std::vector<std::string> &) override {
    return true;
  }
  ActionType getActionType() override { return AddBeforeMainAction; }
};

const FrontendPluginRegistry::Add<NarrowScopeAction> registration("ingot-tidy-scope",
                                                                  "skips system headers");

} // namespace
