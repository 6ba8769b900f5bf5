//! Image types, reads, writes and queries.

use spirv::{AccessQualifier, Capability, Dim, ImageOperands, Op};

use super::Translator;
use super::calls::Argument;
use super::dispatch::Operation;
use super::types::{Handle, INT, LONG, Number, Type};
use super::value::Value;
use crate::Result;
use crate::binary::Instruction;

/// SPIR-V counts from zero what OpenCL C counts from these.
const FIRST_CHANNEL_ORDER: u64 = 0x10B0;
const FIRST_CHANNEL_TYPE: u64 = 0x10D0;

#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Image {
    axes: u32,
    is_buffer: bool,
    is_array: bool,
    is_depth: bool,
    pub access: AccessQualifier,
}

impl Image {
    pub fn read(instruction: &mut Instruction) -> Result<Self> {
        let (_sampled_type, dim) = (instruction.word()?, instruction.choice(Dim::from_u32)?);
        let [depth, arrayed, multisampled, _sampled, _format] = instruction.words()?;
        let (is_depth, is_array) = (depth == 1, arrayed != 0);
        let axes = match (dim, is_depth, is_array, multisampled) {
            (Dim::Dim1D, false, _, 0) | (Dim::DimBuffer, false, false, 0) => 1,
            (Dim::Dim2D, _, _, 0) => 2,
            (Dim::Dim3D, false, false, 0) => 3,
            _ => return Err(invalid!("this kind of image is not supported")),
        };
        let access = instruction.choice(AccessQualifier::from_u32)?;
        Ok(Self { axes, is_buffer: dim == Dim::DimBuffer, is_array, is_depth, access })
    }

    pub fn of(ty: Type) -> Result<Self> {
        if let Type::Image(image) = ty { Ok(image) } else { Err(invalid!("expected an image")) }
    }

    /// As in OpenCL C, without the `_t`.
    pub fn name(self) -> String {
        let parts = [(self.is_buffer, "_buffer"), (self.is_array, "_array"), (self.is_depth, "_depth")];
        parts.iter().filter(|part| part.0).fold(format!("image{}d", self.axes), |name, part| name + part.1)
    }

    fn coordinate_lanes(self) -> u32 {
        (self.axes + u32::from(self.is_array)).next_power_of_two()
    }

    fn colour_lanes(self) -> u32 {
        if self.is_depth { 1 } else { 4 }
    }
}

/// The end of the function's name, and whether it takes signed integers.
fn flavour(colour: Number, instruction: &mut Instruction) -> (&'static str, bool) {
    let operands = ImageOperands::from_bits_truncate(instruction.optional().unwrap_or(0));
    match (colour.is_float, colour.bits) {
        (true, 16) => ("h", true),
        (true, _) => ("f", true),
        _ if operands.contains(ImageOperands::ZERO_EXTEND) => ("ui", false),
        _ => ("i", true),
    }
}

impl Translator<'_> {
    /// Images have one level. Without mipmaps, producers still write a level of zero where the grammar wants one.
    fn check_level(&mut self, mut operands: Instruction) -> Result<()> {
        let flags = ImageOperands::from_bits_truncate(operands.optional().unwrap_or(0));
        let is_first = if flags.contains(ImageOperands::LOD) {
            self.operand(&mut operands)?.known() == Ok(0)
        } else {
            !flags.contains(ImageOperands::GRAD)
        };
        if is_first || !self.preamble.declares(Capability::ImageMipmap) {
            return Ok(());
        }
        self.preamble.check_offered(Capability::ImageMipmap)
    }

    /// Joins an image with a sampler, or takes it back.
    pub fn pair_image(&mut self, operation: &mut Operation) -> Result<Value> {
        let (ty, first) = (operation.ty, self.operand(operation)?);
        if operation.op == Op::Image {
            return Ok(self.image_and_sampler(&first)?.0);
        }
        let sampler = self.operand(operation)?;
        let half = self.emit(ty, format_args!("insertvalue {}, {first}, 0", Value::zero(ty)))?;
        self.emit(ty, format_args!("insertvalue {half}, {sampler}, 1"))
    }

    fn image_and_sampler(&mut self, value: &Value) -> Result<(Value, Option<Value>)> {
        let Type::SampledImage(image) = value.ty else { return Ok((value.clone(), None)) };
        let image = self.emit(Type::Image(image), format_args!("extractvalue {value}, 0"))?;
        Ok((image, Some(self.emit(Type::Handle(Handle::Sampler), format_args!("extractvalue {value}, 1"))?)))
    }

    pub fn image_read(&mut self, operation: &mut Operation) -> Result<Value> {
        let [source, coordinate] = self.operands(operation)?;
        self.check_level(operation.instruction)?;
        let (source, sampler) = self.image_and_sampler(&source)?;
        let (image, ty) = (Image::of(source.ty)?, operation.ty.number()?);
        let coordinate = self.with_lanes(&coordinate, image.coordinate_lanes())?;
        let arguments = [Some(source), sampler, Some(coordinate)];
        let arguments = arguments.iter().flatten().map(Argument::signed).collect::<Result<Vec<_>>>()?;
        let name = format!("read_image{}", flavour(ty, operation).0);
        let colour = self.built_in(ty.with_lanes(image.colour_lanes()), &name, &arguments)?;
        self.with_lanes(&colour, ty.lanes)
    }

    pub fn image_write(&mut self, instruction: &mut Instruction) -> Result<()> {
        let [target, coordinate, colour] = self.operands(instruction)?;
        self.check_level(*instruction)?;
        let image = Image::of(target.ty)?;
        let coordinate = self.with_lanes(&coordinate, image.coordinate_lanes())?;
        let colour = self.with_lanes(&colour, image.colour_lanes())?;
        let (suffix, is_signed) = flavour(colour.number()?, instruction);
        let arguments =
            [Argument::signed(&target)?, Argument::signed(&coordinate)?, Argument::new(&colour, is_signed)?];
        self.built_in(Type::Void, &format!("write_image{suffix}"), &arguments).map(drop)
    }

    pub fn image_format(&mut self, operation: &mut Operation) -> Result<Value> {
        let (name, first) = match operation.op {
            Op::ImageQueryOrder => ("get_image_channel_order", FIRST_CHANNEL_ORDER),
            _ => ("get_image_channel_data_type", FIRST_CHANNEL_TYPE),
        };
        let image = self.operand(operation)?;
        let constant = self.built_in(INT, name, &[Argument::signed(&image)?])?;
        let index = self.binary_with("sub", &constant, first)?;
        self.resize(&index, operation.ty.number()?.bits, false)
    }

    pub fn image_size(&mut self, operation: &mut Operation) -> Result<Value> {
        let (ty, source) = (operation.ty.number()?, self.operand(operation)?);
        let (image, arguments) = (Image::of(source.ty)?, [Argument::signed(&source)?]);
        let axes = [("width", INT), ("height", INT), ("depth", INT)].into_iter().take(image.axes as usize);
        let size = |(name, result): (&str, Number)| {
            let size = self.built_in(result, &format!("get_image_{name}"), &arguments)?;
            self.resize(&size, ty.bits, false)
        };
        let queries = axes.chain(image.is_array.then_some(("array_size", LONG))).take(ty.lanes as usize);
        let sizes = queries.map(size).collect::<Result<Vec<_>>>()?;
        self.assemble(ty.into(), &sizes)
    }
}
