// LLVM's standard pipeline without its loop vectorizer. The C API has an option for that, but a pipeline that is given
// by name turns the pass on again.

#include <llvm-c/TargetMachine.h>
#include <llvm/IR/Module.h>
#include <llvm/Passes/PassBuilder.h>
#include <llvm/Passes/StandardInstrumentations.h>
#include <llvm/Target/TargetMachine.h>

using namespace llvm;

extern "C" void ferrocl_optimize_without_vector_loops(LLVMModuleRef handle, LLVMTargetMachineRef machine)
{
    Module &module = *unwrap(handle);
    PassInstrumentationCallbacks callbacks;
    callbacks.registerShouldRunOptionalPassCallback([](StringRef pass, Any) { return pass != "LoopVectorizePass"; });
    PassBuilder builder(reinterpret_cast<TargetMachine *>(machine), {}, std::nullopt, &callbacks);

    LoopAnalysisManager of_loops;
    FunctionAnalysisManager of_functions;
    CGSCCAnalysisManager of_call_graph;
    ModuleAnalysisManager of_module;
    builder.registerLoopAnalyses(of_loops);
    builder.registerFunctionAnalyses(of_functions);
    builder.registerCGSCCAnalyses(of_call_graph);
    builder.registerModuleAnalyses(of_module);
    builder.crossRegisterProxies(of_loops, of_functions, of_call_graph, of_module);
    StandardInstrumentations standard(module.getContext(), /*DebugLogging=*/false);
    standard.registerCallbacks(callbacks, &of_module);

    ModulePassManager passes;
    cantFail(builder.parsePassPipeline(passes, "default<O3>"));
    passes.run(module, of_module);
}
