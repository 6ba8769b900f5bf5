// Runs Clang in this process, from source text to an LLVM module.

#include "files.h"
#include "target.h"

#include <clang/AST/Attr.h>
#include <clang/Basic/DiagnosticOptions.h>
#include <clang/CodeGen/ModuleBuilder.h>
#include <clang/Frontend/CompilerInstance.h>
#include <clang/Frontend/FrontendAction.h>
#include <clang/Frontend/MultiplexConsumer.h>
#include <clang/Frontend/TextDiagnosticPrinter.h>
#include <clang/Lex/Preprocessor.h>
#include <llvm/IR/Constants.h>
#include <llvm/IR/DebugInfoMetadata.h>
#include <llvm/IR/InstIterator.h>
#include <llvm/IR/Instructions.h>
#include <llvm/IR/Module.h>

using namespace clang;

extern "C" bool ferrocl_is_extension(Bytes name);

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

// Clang warns of every extension that it does not know itself, so its own warning is off.
class CheckExtensions final : public PPCallbacks {
    DiagnosticsEngine &engine;

public:
    explicit CheckExtensions(DiagnosticsEngine &engine) : engine(engine) {}

    void PragmaOpenCLExtension(SourceLocation at, const IdentifierInfo *name, SourceLocation, unsigned) override
    {
        StringRef text = name->getName();
        if (!engine.getIgnoreAllWarnings() && !ferrocl_is_extension({text.data(), text.size()}))
            engine.Report(at, engine.getCustomDiagID(DiagnosticsEngine::Warning, "unknown OpenCL extension %0")) << name;
    }
};

// Clang exempts some warnings from `-Werror`. OpenCL's option makes all of them errors.
class Printer final : public TextDiagnosticPrinter {
    bool refuses_warnings;

public:
    Printer(raw_ostream &log, DiagnosticOptions &options) : TextDiagnosticPrinter(log, options)
    {
        auto is_exemption = [](StringRef option) { return option.starts_with("no-error"); };
        refuses_warnings = llvm::is_contained(options.Warnings, "error") && llvm::none_of(options.Warnings, is_exemption);
    }

    void HandleDiagnostic(DiagnosticsEngine::Level level, const Diagnostic &diagnostic) override
    {
        bool is_refused = refuses_warnings && level == DiagnosticsEngine::Warning;
        TextDiagnosticPrinter::HandleDiagnostic(is_refused ? DiagnosticsEngine::Error : level, diagnostic);
    }
};

// C99 leaves the definition of an `inline` function to another file, which kernels never have, and lets only one file
// define an `extern inline` one. A weak definition is written wherever it is used, and links with its copies.
class DefineInlineFunctions final : public ASTConsumer {
    bool HandleTopLevelDecl(DeclGroupRef group) override
    {
        for (Decl *declaration : group) {
            auto *function = dyn_cast<FunctionDecl>(declaration);
            if (!function || !function->doesThisDeclarationHaveABody() || !function->isInlined() ||
                !function->isExternallyVisible())
                continue;
            ASTContext &context = function->getASTContext();
            if (function->hasAttr<DeviceKernelAttr>())
                function->addAttr(UsedAttr::CreateImplicit(context));
            if (!context.getLangOpts().CPlusPlus)
                function->addAttr(WeakAttr::CreateImplicit(context));
        }
        return true;
    }
};

// Gives each `asm` statement its file and line as `portable::PTX`. Clang's own note means nothing without the sources.
void locate_assembly(llvm::Module &module, const SourceManager &sources)
{
    for (llvm::Function &function : module)
        for (llvm::Instruction &at : llvm::instructions(function)) {
            auto *call = dyn_cast<llvm::CallInst>(&at);
            llvm::MDNode *note = call && call->isInlineAsm() ? call->getMetadata("srcloc") : nullptr;
            if (!note)
                continue;
            uint64_t raw = llvm::mdconst::extract<llvm::ConstantInt>(note->getOperand(0))->getZExtValue();
            PresumedLoc place = sources.getPresumedLoc(SourceLocation::getFromRawEncoding(raw));
            std::string text = place.isValid() ? (Twine(place.getFilename()) + ":" + Twine(place.getLine())).str() : "";
            call->addFnAttr(llvm::Attribute::get(module.getContext(), "ferrocl-ptx", text));
        }
}

// Clang moves the body of a kernel into a function of its own, and a debugger would show that symbol for its name.
void hide_symbols_of_bodies(llvm::Module &module)
{
    for (llvm::Function &function : module)
        if (function.getSubprogram() && function.getName().contains("__clang_ocl_kern_imp_"))
            function.getSubprogram()->replaceLinkageName(nullptr);
}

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
        Preprocessor &preprocessor = compiler.getPreprocessor();
        preprocessor.addPPCallbacks(std::make_unique<NoticeTime>(uses_time));
        preprocessor.addPPCallbacks(std::make_unique<CheckExtensions>(compiler.getDiagnostics()));
        preprocessor.getIdentifierTable().get("asm", tok::kw_asm);
        auto consumer = CreateLLVMCodeGen(compiler, "program", context);
        generator = consumer.get();
        std::vector<std::unique_ptr<ASTConsumer>> consumers;
        consumers.push_back(std::make_unique<DefineInlineFunctions>());
        consumers.push_back(std::move(consumer));
        return std::make_unique<MultiplexConsumer>(std::move(consumers));
    }

    void EndSourceFileAction() override
    {
        module = generator->ReleaseModule();
        if (!module)
            return;
        locate_assembly(*module, getCompilerInstance().getSourceManager());
        hide_symbols_of_bodies(*module);
    }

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
    compiler.createDiagnostics(new Printer(log, compiler.getDiagnosticOpts()));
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
