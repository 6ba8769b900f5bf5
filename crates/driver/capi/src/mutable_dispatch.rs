//! Recorded launches, and `cl_khr_command_buffer_mutable_dispatch`, which changes them.

use ferrocl_runtime::{ArgumentValue, CommandBuffer, DispatchSettings, MutableCommand, Update};

use crate::command_buffer::read_recorder;
use crate::kernel::{read_size, set_argument, set_exec_info};
use crate::prelude::*;

/// `cl_mutable_dispatch_arg_khr`, and `cl_mutable_dispatch_exec_info_khr`.
#[repr(C)]
#[derive(Clone, Copy)]
pub struct Setting {
    /// The argument's index, or the name of the information.
    key: u32,
    size: u64,
    value: In<u8>,
}

/// `cl_mutable_dispatch_config_khr`.
#[repr(C)]
#[derive(Clone, Copy)]
pub struct Config {
    command: Ref<MutableCommand>,
    argument_count: u32,
    svm_count: u32,
    info_count: u32,
    dimensions: u32,
    arguments: In<Setting>,
    svm_arguments: In<Setting>,
    infos: In<Setting>,
    offset: In<u64>,
    global: In<u64>,
    local: In<u64>,
}

fn apply(update: &mut Update<'_>, config: Config) -> Result<()> {
    let changed = [
        (!config.offset.is_null(), CL_MUTABLE_DISPATCH_GLOBAL_OFFSET_KHR),
        (!config.global.is_null(), CL_MUTABLE_DISPATCH_GLOBAL_SIZE_KHR),
        (!config.local.is_null(), CL_MUTABLE_DISPATCH_LOCAL_SIZE_KHR),
        (config.argument_count > 0 || config.svm_count > 0, CL_MUTABLE_DISPATCH_ARGUMENTS_KHR),
        (config.info_count > 0, CL_MUTABLE_DISPATCH_EXEC_INFO_KHR),
    ];
    let fields = changed.into_iter().filter(|&(is_changed, _)| is_changed).map(|(_, field)| field).sum();
    let dispatch = update.edit(config.command.get()?, fields, config.dimensions)?;
    for Setting { key, size, value } in config.arguments.list(config.argument_count)? {
        set_argument(&dispatch.kernel, key, size, value)?;
    }
    for Setting { key, value, .. } in config.svm_arguments.list(config.svm_count)? {
        dispatch.kernel.set_argument(key, ArgumentValue::SvmPointer(value.address()))?;
    }
    for Setting { key, size, value } in config.infos.list(config.info_count)? {
        set_exec_info(&dispatch.kernel, key, size, value.cast())?;
    }
    let given = read_size(dispatch.size.dimensions, config.offset, config.global, config.local)?;
    if !config.offset.is_null() {
        dispatch.size.offset = given.offset;
    }
    if !config.global.is_null() {
        dispatch.size.global = given.global;
    }
    dispatch.size.local = given.local.or(dispatch.size.local);
    Ok(())
}

calls!(
    fn clCommandNDRangeKernelKHR(
        recorder: Ref<CommandBuffer>,
        queue: Handle,
        list: In<u64>,
        kernel: Ref<Kernel>,
        dimensions: u32,
        offset: In<u64>,
        global: In<u64>,
        local: In<u64>,
        wait_count: u32,
        waits: In<u32>,
        point: Out<u32>,
        mutable: Out<Handle>,
    ) -> Result<()> {
        let (recorder, waits) = read_recorder(recorder, queue, wait_count, waits)?;
        let known = [CL_MUTABLE_DISPATCH_UPDATABLE_FIELDS_KHR, CL_MUTABLE_DISPATCH_ASSERTS_KHR];
        let list = Properties::read(list, &known, CL_INVALID_VALUE)?;
        let [fields, asserts] = known.map(|name| list.get(name));
        let settings = DispatchSettings { fields, asserts: asserts.unwrap_or(0), listed: list.listed };
        let launch = (kernel.get()?, read_size(dimensions, offset, global, local)?);
        let (recorded, command) = recorder.record_launch(launch, settings, &waits, !mutable.is_null())?;
        point.put(recorded);
        mutable.put(command.as_ref().map_or(Handle::NULL, Object::handle));
        Ok(())
    }

    fn clUpdateMutableCommandsKHR(
        buffer: Ref<CommandBuffer>,
        count: u32,
        types: In<u32>,
        configs: In<In<Config>>,
    ) -> Result<()> {
        let buffer = buffer.get()?;
        let mut update = buffer.begin_update()?;
        for (kind, config) in types.list(count)?.into_iter().zip(configs.list(count)?) {
            ensure!(kind == CL_STRUCTURE_TYPE_MUTABLE_DISPATCH_CONFIG_KHR, CL_INVALID_VALUE, "unknown type of update");
            apply(&mut update, config.read()?)?;
        }
        update.commit()
    }
);

queries!(
    fn clGetMutableCommandInfoKHR(command: Ref<MutableCommand>, name: u32) -> Result<Info> {
        let command = command.get()?;
        let (buffer, size) = (command.buffer()?, command.size());
        let sides = |all: [u64; 3]| Info::words(&all[..size.dimensions as usize]);
        Ok(match name {
            CL_MUTABLE_COMMAND_COMMAND_QUEUE_KHR => (&buffer.queue).into(),
            CL_MUTABLE_COMMAND_COMMAND_BUFFER_KHR => (&buffer).into(),
            CL_MUTABLE_COMMAND_COMMAND_TYPE_KHR => CL_COMMAND_NDRANGE_KERNEL.into(),
            CL_MUTABLE_COMMAND_PROPERTIES_ARRAY_KHR => Info::words(&command.settings.listed),
            CL_MUTABLE_DISPATCH_KERNEL_KHR => (&command.kernel).into(),
            CL_MUTABLE_DISPATCH_DIMENSIONS_KHR => size.dimensions.into(),
            CL_MUTABLE_DISPATCH_GLOBAL_WORK_OFFSET_KHR => sides(size.offset),
            CL_MUTABLE_DISPATCH_GLOBAL_WORK_SIZE_KHR => sides(size.global),
            CL_MUTABLE_DISPATCH_LOCAL_WORK_SIZE_KHR => sides(size.local.unwrap_or_default()),
            _ => return Err(UNKNOWN_QUERY),
        })
    }
);
