// Runs Clang in this process, from source text to an LLVM module.

#include "files.h"
#include "target.h"

#include <clang/Basic/DiagnosticOptions.h>
#include <clang/CodeGen/ModuleBuilder.h>
#include <clang/Frontend/CompilerInstance.h>
#include <clang/Frontend/FrontendAction.h>
#include <clang/Frontend/TextDiagnosticPrinter.h>
#include <clang/Lex/Preprocessor.h>
#include <llvm/IR/Module.h>

using namespace clang;

namespace {

class NoticeTime final : public PPCallbacks {
    bool &seen;

public:
    explicit NoticeTime(bool &seen) : seen(seen) {}

    void MacroExpands(const Token &token, const MacroDefinition &macro, SourceRange, const MacroArgs *) override
    {
        if (macro.getMacroInfo() && macro.getMacroInfo()->isBuiltinMacro())
            seen |= llvm::is_contained({"__DATE__", "__TIME__", "__TIMESTAMP__"}, token.getIdentifierInfo()->getName());
    }
};

class MakeModule final : public ASTFrontendAction {
    llvm::LLVMContext &context;
    bool &uses_time;
    CodeGenerator *generator = nullptr;

    bool BeginInvocation(CompilerInstance &compiler) override
    {
        compiler.setTarget(new PortableTarget(compiler.getTarget()));
        return true;
    }

    std::unique_ptr<ASTConsumer> CreateASTConsumer(CompilerInstance &compiler, StringRef) override
    {
        compiler.getPreprocessor().addPPCallbacks(std::make_unique<NoticeTime>(uses_time));
        auto consumer = CreateLLVMCodeGen(compiler, "program", context);
        generator = consumer.get();
        return consumer;
    }

    void EndSourceFileAction() override { module = generator->ReleaseModule(); }

public:
    std::unique_ptr<llvm::Module> module;

    MakeModule(llvm::LLVMContext &context, bool &uses_time) : context(context), uses_time(uses_time) {}
};

std::unique_ptr<llvm::Module> compile(llvm::LLVMContext &context, ArrayRef<const char *> arguments, StringRef name,
                                      void *files, raw_ostream &log, bool &uses_time)
{
    auto invocation = std::make_shared<CompilerInvocation>();
    DiagnosticOptions plain;
    DiagnosticsEngine early(DiagnosticIDs::create(), plain, new TextDiagnosticPrinter(log, plain));
    if (!CompilerInvocation::CreateFromArgs(*invocation, arguments, early))
        return nullptr;
    auto &inputs = invocation->getFrontendOpts().Inputs;
    inputs = {FrontendInputFile(name, inputs.front().getKind())};

    CompilerInstance compiler(invocation);
    compiler.setVirtualFileSystem(llvm::makeIntrusiveRefCnt<Files>(files));
    compiler.createDiagnostics(new TextDiagnosticPrinter(log, compiler.getDiagnosticOpts()));
    compiler.setVerboseOutputStream(log);
    MakeModule action(context, uses_time);
    if (!compiler.ExecuteAction(action) || !action.module)
        return nullptr;
    action.module->setTargetTriple(llvm::Triple("spir64"));
    return std::move(action.module);
}

} // namespace

extern "C" LLVMModuleRef ferrocl_clang(LLVMContextRef context, const char *const *arguments, size_t count, Bytes name,
                                       void *files, void *log, bool *uses_time)
{
    std::string text;
    llvm::raw_string_ostream stream(text);
    auto module = compile(*llvm::unwrap(context), {arguments, count}, name.text(), files, stream, *uses_time);
    append(log, text);
    return llvm::wrap(module.release());
}
