//! Programs.

use ferrocl_runtime::{Completion, Origin};

use crate::context::{Destructor, check_callback};
use crate::entry::guard;
use crate::prelude::*;

type Notify = Option<extern "C" fn(program: Handle, data: usize)>;
type Devices = In<Ref<Device>>;

fn completion(notify: Notify, data: usize) -> Result<Option<Completion>> {
    check_callback(notify.is_some(), data)?;
    Ok(notify.map(|notify| -> Completion { Box::new(move |program| notify(program.handle(), data)) }))
}

fn some_devices(devices: Devices, count: u32) -> Result<Vec<Arc<Device>>> {
    ensure!(count > 0, CL_INVALID_VALUE, "there is no device");
    devices.objects(count)
}

constructors!(
    fn clCreateProgramWithSource(
        context: Ref<Context>,
        count: u32,
        parts: In<In<u8>>,
        sizes: In<u64>,
    ) -> Result<Handle> {
        let context = context.get()?;
        ensure!(count > 0, CL_INVALID_VALUE, "there is no source");
        let mut source = Vec::new();
        for (index, part) in parts.items(count)?.iter().enumerate() {
            let mut text = match sizes.at(index) {
                Ok(0) | Err(_) => part.text()?,
                Ok(size) => part.bytes(size)?,
            };
            // Many programs count the zero that ends a string.
            while let [rest @ .., 0] = text {
                text = rest;
            }
            source.extend_from_slice(text);
        }
        Ok(Program::from_source(context, source).retain())
    }

    fn clCreateProgramWithIL(context: Ref<Context>, module: In<u8>, size: u64) -> Result<Handle> {
        Ok(Program::from_spirv(context.get()?, module.bytes(size)?)?.retain())
    }

    fn clCreateProgramWithBinary(
        context: Ref<Context>,
        count: u32,
        devices: Devices,
        sizes: In<u64>,
        binaries: In<In<u8>>,
        statuses: Out<cl_int>,
    ) -> Result<Handle> {
        let (context, devices) = (context.get()?, some_devices(devices, count)?);
        let given = binaries.items(count)?.into_iter().zip(sizes.items(count)?).zip(&devices);
        let binaries: Vec<_> =
            given.map(|((binary, size), device)| Program::read_binary(&context, device, binary.bytes(size)?)).collect();
        let codes = binaries.iter().map(|binary| binary.as_ref().err().map_or(CL_SUCCESS, |error| error.code));
        statuses.put_all(&codes.collect::<Vec<_>>());
        Ok(Program::from_binaries(context, devices, &binaries)?.retain())
    }

    fn clCreateProgramWithBuiltInKernels(
        context: Ref<Context>,
        count: u32,
        devices: Devices,
        _names: In<u8>,
    ) -> Result<Handle> {
        let context = context.get()?;
        some_devices(devices, count)?.iter().try_for_each(|device| context.check_device(device))?;
        refuse!(CL_INVALID_VALUE, "no device has built-in kernels")
    }
);

/// A link that fails returns both a program and an error code.
pub extern "C" fn clLinkProgram(
    context: Ref<Context>,
    device_count: u32,
    devices: Devices,
    options: In<u8>,
    input_count: u32,
    inputs: In<Ref<Program>>,
    notify: Notify,
    data: usize,
    code: Out<cl_int>,
) -> Handle {
    let mut linked = Handle::NULL;
    let outcome = guard("clLinkProgram", || {
        let (context, devices, inputs) = (context.get()?, devices.objects(device_count)?, inputs.objects(input_count)?);
        let options = options.text().unwrap_or_default();
        let program = Program::unlinked(context, devices)?;
        // The callback may release the program before the link returns.
        linked = program.clone().retain();
        program.link(options, &inputs, completion(notify, data)?)
    });
    let status = outcome.err().map_or(CL_SUCCESS, |error| error.code);
    if ![CL_SUCCESS, CL_LINK_PROGRAM_FAILURE].contains(&status) {
        // There is nothing to release if the arguments were refused.
        let _ = std::mem::take(&mut linked).get::<Program>().and_then(Object::release);
    }
    code.put(status);
    linked
}

reference_counting!(Program, clRetainProgram, clReleaseProgram);

calls!(
    fn clBuildProgram(
        program: Ref<Program>,
        count: u32,
        devices: Devices,
        options: In<u8>,
        notify: Notify,
        data: usize,
    ) -> Result<()> {
        program.get()?.build(&devices.objects(count)?, options.text().unwrap_or_default(), completion(notify, data)?)
    }

    fn clCompileProgram(
        program: Ref<Program>,
        device_count: u32,
        devices: Devices,
        options: In<u8>,
        header_count: u32,
        headers: In<Ref<Program>>,
        names: In<In<u8>>,
        notify: Notify,
        data: usize,
    ) -> Result<()> {
        let (program, devices) = (program.get()?, devices.objects(device_count)?);
        let pairs = names.list(header_count)?.into_iter().zip(headers.objects(header_count)?);
        let headers: Vec<_> = pairs.map(|(name, header)| Ok((name.text()?.to_vec(), header))).collect::<Result<_>>()?;
        program.compile(&devices, options.text().unwrap_or_default(), &headers, completion(notify, data)?)
    }

    fn clSetProgramSpecializationConstant(program: Ref<Program>, id: u32, size: u64, value: In<u8>) -> Result<()> {
        program.get()?.set_constant(id, value.bytes(size)?)
    }

    fn clSetProgramReleaseCallback(program: Ref<Program>, _destructor: Destructor, _data: usize) -> Result<()> {
        program.get()?;
        refuse!(CL_INVALID_OPERATION, "only devices of OpenCL 2.2 have this callback")
    }
);

queries!(
    fn clGetProgramInfo(program: Ref<Program>, name: u32) -> Result<Info> {
        let program = program.get()?;
        Ok(match (name, &program.origin) {
            (CL_PROGRAM_REFERENCE_COUNT, _) => program.references().into(),
            (CL_PROGRAM_CONTEXT, _) => (&program.context).into(),
            (CL_PROGRAM_NUM_DEVICES, _) => (program.devices.len() as u32).into(),
            (CL_PROGRAM_DEVICES, _) => Info::list(&program.devices),
            (CL_PROGRAM_SOURCE, Origin::Source(text)) => Info::text(text),
            (CL_PROGRAM_SOURCE, _) => Info::text(""),
            (CL_PROGRAM_IL, Origin::SpirV { bytes, .. }) => Info::Bytes(bytes.clone()),
            (CL_PROGRAM_IL, _) => Info::words(&[]),
            (CL_PROGRAM_BINARY_SIZES, _) => Info::list(program.binaries()?.iter().map(Vec::len)),
            (CL_PROGRAM_BINARIES, _) => Info::Scattered(program.binaries()?),
            (CL_PROGRAM_NUM_KERNELS, _) => program.kernel_names()?.len().into(),
            (CL_PROGRAM_KERNEL_NAMES, _) => Info::text(program.kernel_names()?.join(";")),
            (CL_PROGRAM_SCOPE_GLOBAL_CTORS_PRESENT | CL_PROGRAM_SCOPE_GLOBAL_DTORS_PRESENT, _) => {
                program.kernel_names().map(|_| false)?.into()
            }
            _ => return Err(UNKNOWN_QUERY),
        })
    }

    fn clGetProgramBuildInfo(program: Ref<Program>, device: Ref<Device>, name: u32) -> Result<Info> {
        let build = program.get()?.build_on(&*device.get()?)?;
        Ok(match name {
            CL_PROGRAM_BUILD_STATUS => build.status.into(),
            CL_PROGRAM_BUILD_OPTIONS => Info::text(&build.options),
            CL_PROGRAM_BUILD_LOG => Info::text(&build.log),
            CL_PROGRAM_BINARY_TYPE => build.binary_type().into(),
            CL_PROGRAM_BUILD_GLOBAL_VARIABLE_TOTAL_SIZE => {
                build.binary.map_or(0, |binary| binary.variables.size).into()
            }
            _ => return Err(UNKNOWN_QUERY),
        })
    }
);
