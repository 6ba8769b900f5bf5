//! Which function translates each instruction of a block.

use std::ops::{Deref, DerefMut};

use spirv::Op::{self, *};

use super::constants::fitting;
use super::types::Type;
use super::value::Value;
use super::{Translator, arithmetic, atomics, groups, pipes};
use crate::Result;
use crate::binary::{Id, Instruction};

/// An instruction that has a result, read up to its operands.
pub struct Operation<'a> {
    pub ty: Type,
    pub id: Id,
    pub instruction: Instruction<'a>,
}

impl<'a> Deref for Operation<'a> {
    type Target = Instruction<'a>;

    fn deref(&self) -> &Self::Target {
        &self.instruction
    }
}

impl DerefMut for Operation<'_> {
    fn deref_mut(&mut self) -> &mut Self::Target {
        &mut self.instruction
    }
}

impl Translator<'_> {
    pub fn instruction(&mut self, instruction: &mut Instruction) -> Result<()> {
        match instruction.op {
            LoopMerge | SelectionMerge | LifetimeStart | LifetimeStop | AssumeTrueKHR | LoopControlINTEL => Ok(()),
            Store => self.store(instruction),
            CopyMemory | CopyMemorySized => self.copy_memory(instruction),
            AtomicStore | AtomicFlagClear => self.atomic_store(instruction),
            ControlBarrier => self.control_barrier(instruction),
            MemoryBarrier => self.memory_barrier(instruction),
            ImageWrite => self.image_write(instruction),
            SubgroupBlockWriteINTEL | SubgroupImageBlockWriteINTEL => self.block_write(instruction),
            GroupWaitEvents => self.wait_events(instruction),
            CommitReadPipe | CommitWritePipe | GroupCommitReadPipe | GroupCommitWritePipe => {
                self.pipe(Type::Void, instruction).map(drop)
            }
            RetainEvent | ReleaseEvent | SetUserEventStatus | CaptureEventProfilingInfo => {
                self.event(Type::Void, instruction).map(drop)
            }
            _ => {
                let [ty, id] = instruction.words().map_err(|_| unsupported())?;
                let mut operation = Operation { ty: self.result_type(ty)?, id, instruction: *instruction };
                let result = self.operation(&mut operation)?;
                self.define(id, fitting(result, operation.ty)?)
            }
        }
    }

    /// An instruction that the translator does not know may have no result.
    fn result_type(&self, id: Id) -> Result<Type> {
        if self.preamble.lacking.is_empty() || self.types.is_declared(id) {
            self.types.get(id)
        } else {
            Err(unsupported())
        }
    }

    fn operation(&mut self, operation: &mut Operation) -> Result<Value> {
        let op: Op = operation.op;
        if let Some(name) = arithmetic::binary_name(op) {
            return self.arithmetic(name, operation);
        } else if let Some(name) = arithmetic::comparison_name(op) {
            let [left, right] = self.operands(operation)?;
            return self.compare(name, &left, &right);
        } else if let Some(name) = atomics::modification_name(op) {
            return self.atomic_modify(name, operation);
        } else if let Some(kind) = groups::Arithmetic::of(op) {
            return self.group_arithmetic(kind, operation);
        } else if let Some(name) = groups::exchange_name(op) {
            return self.group_exchange(name, operation);
        } else if pipes::function_name(op).is_some() {
            return self.pipe(operation.ty, operation);
        }
        match op {
            Undef => Ok(Value::zero(operation.ty)),
            CopyObject | ExpectKHR | ArithmeticFenceEXT => self.operand(operation),
            Variable => self.variable(operation),
            FunctionCall => self.function_call(operation),
            ExtInst => self.extended(operation),

            Load => self.load(operation),
            AccessChain | InBoundsAccessChain | PtrAccessChain | InBoundsPtrAccessChain => self.access_chain(operation),
            PtrDiff => self.pointer_difference(operation),
            SizeOf => self.size_of(operation),
            GenericCastToPtrExplicit => self.checked_cast(operation),
            GenericPtrMemSemantics => self.memory_semantics(operation),

            SNegate | FNegate | Not | LogicalNot => self.unary(operation),
            ShiftLeftLogical | ShiftRightLogical | ShiftRightArithmetic => self.shift(operation),
            FmaKHR => self.fused_product(operation),
            SMod | FMod | FRem => self.remainder(operation),
            IAddCarry | ISubBorrow | UMulExtended | SMulExtended => self.two_results(operation),
            IsNan | IsInf | IsFinite | IsNormal | SignBitSet => self.classify(operation),
            BitCount | BitReverse | BitFieldInsert | BitFieldSExtract | BitFieldUExtract => self.bits(operation),
            Dot | Any | All => self.across_lanes(operation),
            SDot | UDot | SUDot | SDotAccSat | UDotAccSat | SUDotAccSat => self.integer_dot(operation),
            Select => self.operands(operation).and_then(|[test, chosen, other]| self.select(&test, &chosen, &other)),

            ConvertFToU | ConvertFToS | ConvertSToF | ConvertUToF | UConvert | SConvert | FConvert | SatConvertSToU
            | SatConvertUToS => self.convert(operation),
            ConvertFToBF16INTEL => self.round_to_bfloat16(operation),
            ConvertBF16ToFINTEL => self.widen_bfloat16(operation),
            Bitcast | ConvertPtrToU | ConvertUToPtr | PtrCastToGeneric | GenericCastToPtr => {
                self.operand(operation).and_then(|value| self.reinterpret(&value, operation.ty))
            }

            CompositeConstruct => self.construct(operation),
            CompositeExtract | CompositeInsert | VectorExtractDynamic | VectorInsertDynamic => self.member(operation),
            VectorShuffle => self.shuffle(operation),
            CopyLogical => self.copy_logical(operation),

            AtomicLoad => self.atomic_load(operation),
            AtomicCompareExchange | AtomicCompareExchangeWeak => self.compare_exchange(operation),

            SampledImage | Image => self.pair_image(operation),
            ImageRead | ImageSampleExplicitLod => self.image_read(operation),
            ImageQueryFormat | ImageQueryOrder => self.image_format(operation),
            ImageQuerySize | ImageQuerySizeLod => self.image_size(operation),

            GroupAsyncCopy => self.async_copy(operation),
            GroupAll | GroupAny | GroupNonUniformAll | GroupNonUniformAny | GroupNonUniformAllEqual => {
                self.vote(operation)
            }
            GroupNonUniformElect
            | GroupNonUniformBallot
            | GroupNonUniformInverseBallot
            | GroupNonUniformBallotBitExtract
            | GroupNonUniformBallotBitCount
            | GroupNonUniformBallotFindLSB
            | GroupNonUniformBallotFindMSB => self.ballot(operation),
            SubgroupShuffleINTEL | SubgroupShuffleXorINTEL | SubgroupShuffleDownINTEL | SubgroupShuffleUpINTEL => {
                self.intel_shuffle(operation)
            }
            SubgroupBlockReadINTEL | SubgroupImageBlockReadINTEL => self.block_read(operation),
            ReadClockKHR => self.clock(operation),

            IsValidReserveId | IsValidEvent | CreateUserEvent | GetDefaultQueue => self.event(operation.ty, operation),
            BuildNDRange => self.build_range(operation),
            EnqueueMarker => self.enqueue_marker(operation),
            EnqueueKernel => self.enqueue_kernel(operation),
            GetKernelWorkGroupSize
            | GetKernelPreferredWorkGroupSizeMultiple
            | GetKernelNDrangeSubGroupCount
            | GetKernelNDrangeMaxSubGroupSize
            | GetKernelMaxNumSubgroups
            | GetKernelLocalSizeForSubgroupCount => self.block_query(operation),
            _ => Err(unsupported()),
        }
    }
}

fn unsupported() -> crate::Error {
    invalid!("this instruction is not supported here")
}
