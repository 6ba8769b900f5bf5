//! Turns requests into objects, steps and tasks. Nothing here writes, or waits for anything but input.

use std::collections::HashMap;
use std::io;
use std::sync::atomic::Ordering;
use std::sync::{Arc, OnceLock};

use ferrocl_device::{Addressing, Device, Result};
use ferrocl_os::clock;

use super::lane::{Lane, Step, Work};
use super::launch::Launch;
use super::objects::{LazyToken, Memory, Object, Objects, Served, unknown};
use super::program::{self, Loaded};
use super::shared::Shared;
use super::upload::Upload;
use crate::protocol::{Answer, Command, Id, Offered, Question, Reply, Request};
use crate::wire::{Inbox, PAYLOAD_LIMIT, require, violation};

const LONGEST_PATTERN: u64 = 128;
const MOST_ARGUMENT_BYTES: u64 = 4 << 20;

pub struct Session {
    inbox: Inbox,
    shared: Arc<Shared>,
    devices: Vec<Arc<Served>>,
    objects: Objects,
    /// The writes that still lack pieces, and their lanes.
    uploads: HashMap<Id, (Arc<Upload>, Arc<Lane>)>,
}

impl Session {
    /// Sends the offer. The client's greeting has been read.
    pub fn open(devices: Vec<Arc<dyn Device>>, inbox: Inbox, shared: Arc<Shared>) -> Self {
        let offered = |device: &Arc<dyn Device>| Offered {
            description: device.description().clone(),
            has_addresses: device.description().memory.addressing != Addressing::Opaque,
            has_compiler: device.compiler().is_some(),
        };
        shared.outbox.push(&Reply::Offer(devices.iter().map(offered).collect()), &[]);
        shared.outbox.flush();
        let devices = devices.into_iter().enumerate().map(|(index, device)| Served::new(index, device)).collect();
        Self { inbox, shared, devices, objects: Objects::default(), uploads: HashMap::new() }
    }

    /// Handles one request, and all that came with it. The caller runs the tasks that are left.
    pub fn receive(&mut self) -> io::Result<()> {
        self.receive_request()?;
        self.receive_buffered()
    }

    pub fn receive_buffered(&mut self) -> io::Result<()> {
        while !self.inbox.is_empty() {
            self.receive_request()?;
        }
        Ok(())
    }

    fn receive_request(&mut self) -> io::Result<()> {
        if !self.inbox.has_whole_frame() {
            self.shared.delegate_tasks();
        }
        match self.inbox.receive()? {
            Request::Command(lane, command) => self.add_step(lane, command),
            Request::Data(transfer) => self.take_piece(transfer),
            Request::Ask(id, question) => self.ask(id, question),
            Request::Allocate { id, device, size, alignment } => {
                self.create(id, device, |served, _| Memory::new(served, size, alignment).map(Object::Memory))
            }
            Request::ViewImage { id, device, view } => {
                self.create(id, device, |served, objects| LazyToken::of_image(served, objects, view).map(Object::Image))
            }
            Request::CreateDeviceQueue { id, device, size, profiling } => {
                self.create(id, device, |served, _| LazyToken::of_queue(served, size, profiling).map(Object::Queue))
            }
            Request::OpenLane { id, device, priority } => {
                self.create(id, device, |served, _| Ok(Object::Lane(Lane::new(served, priority))))
            }
            Request::Clear(id) => {
                let Some(Object::Memory(memory)) = self.objects.on_any_device(id) else { return Err(unknown()) };
                memory.is_zeroed.store(true, Ordering::Relaxed);
                Ok(())
            }
            Request::Release(id) => {
                // The client also releases a program that it could not send.
                if let Some(object) = self.objects.remove(id) {
                    self.shared.discard(object);
                }
                Ok(())
            }
        }
    }

    fn device(&self, index: usize) -> io::Result<Arc<Served>> {
        self.devices.get(index).cloned().ok_or_else(|| violation("a request for no device"))
    }

    fn create(
        &mut self,
        id: Id,
        device: usize,
        make: impl FnOnce(&Arc<Served>, &Objects) -> io::Result<Object>,
    ) -> io::Result<()> {
        let served = self.device(device)?;
        let object = make(&served, &self.objects)?;
        self.objects.insert(id, &served, object)
    }

    fn add_step(&mut self, lane: Id, command: Command) -> io::Result<()> {
        let Some(Object::Lane(lane)) = self.objects.on_any_device(lane) else { return Err(unknown()) };
        let region = |place, extent| self.objects.region(&lane.served, place, extent);
        let step = match command {
            Command::Launch(launch) => {
                let arguments = self.inbox.payload(MOST_ARGUMENT_BYTES)?;
                Step::Work(Work::Launch(Launch::new(launch, arguments, &lane.served, &self.objects)?))
            }
            Command::Copy { from, to, extent } => {
                Step::Work(Work::Copy { from: region(from, extent)?, to: region(to, extent)? })
            }
            Command::Fill { to, extent } => {
                let (to, pattern) = (region(to, extent)?, self.inbox.payload(LONGEST_PATTERN)?);
                let is_whole = pattern.len().is_power_of_two() && extent[0].is_multiple_of(pattern.len() as u64);
                require(is_whole, "a pattern that does not fit its region")?;
                Step::Work(Work::Fill { to, pattern })
            }
            Command::Write { transfer, to, extent, eager, is_posted } => {
                let upload = Upload::new(transfer, region(to, extent)?, eager, is_posted, &self.shared)?;
                require(
                    self.uploads.insert(transfer, (upload.clone(), lane.clone())).is_none(),
                    "a name that is in use",
                )?;
                Step::Write(upload)
            }
            Command::Read { transfer, from, extent } => Step::Read(transfer, region(from, extent)?),
            Command::StartTiming => Step::StartTiming,
            Command::Fence { id, timed } => {
                require(self.shared.add_fence(id), "a name that is in use")?;
                Step::Fence { id, timed }
            }
            Command::WaitFor(fence) => Step::WaitFor(fence),
            Command::Confine(units) => {
                let fits = !units.is_empty() && units.end <= lane.served.device.description().compute_units;
                require(fits, "compute units that the device lacks")?;
                Step::Confine(units)
            }
        };
        lane.add(step, &self.shared);
        Ok(())
    }

    fn take_piece(&mut self, transfer: Id) -> io::Result<()> {
        let (upload, lane) = self.uploads.get(&transfer).ok_or_else(|| violation("data for no write"))?;
        let arrival = upload.receive_piece(&mut self.inbox)?;
        if arrival.is_awaited {
            lane.wake(&self.shared);
        }
        if arrival.is_last {
            self.uploads.remove(&transfer);
        }
        Ok(())
    }

    fn answer(&self, id: Id, find: impl FnOnce(&Shared) -> Result<(Answer, Vec<u8>)> + Send + 'static) {
        self.shared.add_task(move |shared| {
            let (outcome, payload) = match find(shared) {
                Ok((answer, payload)) => (Ok(answer), payload),
                Err(error) => (Err(error), Vec::new()),
            };
            shared.outbox.push(&Reply::Answer(id, outcome), &payload);
            shared.outbox.flush();
        });
    }

    fn ask(&mut self, id: Id, question: Question) -> io::Result<()> {
        let plain = |answer| (answer, Vec::new());
        let payload = self.inbox.payload(PAYLOAD_LIMIT.into())?;
        match question {
            Question::Time => self.answer(id, move |_| Ok(plain(Answer::Number(clock::now())))),
            Question::Address { device, memory } => {
                let served = self.device(device)?;
                let memory = self.objects.memory(&served, memory)?;
                self.answer(id, move |shared| {
                    served.device.address_of(memory.resource(shared)?).map(Answer::Number).map(plain)
                });
            }
            Question::Compile { device } => {
                let served = self.device(device)?;
                self.answer(id, move |_| {
                    program::build(&*served.device, &payload, |compiler, it| compiler.compile(it))
                });
            }
            Question::Link { device } => {
                let served = self.device(device)?;
                self.answer(id, move |_| program::build(&*served.device, &payload, |compiler, it| compiler.link(it)));
            }
            Question::Load { device, program, owner } => {
                let (served, cell) = (self.device(device)?, Arc::new(OnceLock::new()));
                self.objects.insert(program, &served, Object::Program(cell.clone()))?;
                self.answer(id, move |_| {
                    let loaded = Loaded::new(&*served.device, &payload, owner)?;
                    Ok(plain(cell.get_or_init(|| loaded).answer()))
                });
            }
            Question::Export { device, program } => {
                let executable = self.objects.program(&*self.device(device)?, program)?.executable.clone();
                self.answer(id, move |_| {
                    executable.export().map(|ir| (Answer::Exported(ir.is_some()), ir.unwrap_or_default()))
                });
            }
            Question::SubGroupInfo { device, program, kernel, name, input } => {
                let kernel = self.objects.program(&*self.device(device)?, program)?.kernel(kernel)?;
                require(input.len() <= 3, "a size with more than three dimensions")?;
                self.answer(id, move |_| kernel.code.sub_group_info(name, &input).map(Answer::SubGroupInfo).map(plain));
            }
        }
        Ok(())
    }
}
