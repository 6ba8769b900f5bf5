// `spir64` without its opaque `target("spirv.*")` types, which no back end takes and on which Clang itself crashes
// when a program names `CLK_NULL_EVENT`. Clang picks them by the triple, and otherwise uses pointers.
#pragma once

#include <clang/Basic/TargetInfo.h>

class PortableTarget final : public clang::TargetInfo {
public:
    explicit PortableTarget(const clang::TargetInfo &spir) : TargetInfo(spir)
    {
        const_cast<llvm::Triple &>(getTriple()).setArch(llvm::Triple::UnknownArch);
    }

    // OpenCL reserves `long double`, but a literal such as `0.5L` has that type. No device has more than `double`.
    void adjust(clang::DiagnosticsEngine &engine, clang::LangOptions &options, const TargetInfo *other) override
    {
        TargetInfo::adjust(engine, options, other);
        LongDoubleWidth = LongDoubleAlign = 64;
        LongDoubleFormat = &llvm::APFloat::IEEEdouble();
    }

    clang::LangAS getOpenCLTypeAddrSpace(clang::OpenCLTypeKind) const override { return clang::LangAS::opencl_global; }
    bool useFP16ConversionIntrinsics() const override { return false; }
    bool hasInt128Type() const override { return false; }

    CallingConvCheckResult checkCallingConvention(clang::CallingConv convention) const override
    {
        return convention == clang::CC_C || convention == clang::CC_DeviceKernel ? CCCR_OK : CCCR_Warning;
    }

    void getTargetDefines(const clang::LangOptions &, clang::MacroBuilder &) const override {}
    llvm::SmallVector<clang::Builtin::InfosShard> getTargetBuiltins() const override { return {}; }
    BuiltinVaListKind getBuiltinVaListKind() const override { return VoidPtrBuiltinVaList; }
    bool validateAsmConstraint(const char *&, ConstraintInfo &info) const override
    {
        info.setAllowsRegister();
        return true;
    }
    std::string_view getClobbers() const override { return ""; }
    llvm::ArrayRef<const char *> getGCCRegNames() const override { return {}; }
    llvm::ArrayRef<GCCRegAlias> getGCCRegAliases() const override { return {}; }
};
