//! Sub-groups that hand values to others of their group, which spin until those arrive.
//!
//! Each sub-group has a flag and a mailbox, which serve once. Whole sub-groups send or receive, since their lanes need
//! not make progress apart. Mostly the earlier ones wait for the later ones, which a CPU has not yet started.

use super::{Generator, Role, Scope};
use crate::features::Feature;
use crate::tree::Binary::{Add, Mul, Sub};
use crate::tree::Comparison::{Equal, Greater, Less, Unequal};
use crate::tree::{
    Block, Element, Expression, INT, Loop, Operation, Place, Poll, Query, Signal, Space, Spin, Statement, Storage, Type,
};

struct Channel {
    flags: usize,
    mailboxes: usize,
    ty: Type,
    /// Where the group's elements start in both arrays.
    start: Expression,
    poll: Poll,
}

impl Channel {
    fn at(&self, object: usize, sub_group: Expression) -> Place {
        Place::at(object, self.start.clone().with(Add, sub_group))
    }
}

fn query(query: Query) -> Expression {
    Expression::query(query, 0).to(INT)
}

fn both(first: Expression, second: Expression) -> Expression {
    Expression::new(INT, Operation::Both, [first, second])
}

fn when(condition: Expression, block: Block) -> Statement {
    Statement::If(condition, block, Vec::new())
}

impl Generator {
    pub(super) fn handover(&mut self, scope: &Scope) -> Block {
        let (own, last, one) =
            (query(Query::SubGroupId), query(Query::SubGroups).with_number(Sub, 1), Expression::number(INT, 1));
        let (next, is_not_last) = (own.clone().with_number(Add, 1), own.clone().compare(Less, last.clone()));
        let is_leader = query(Query::Lane).compare_number(Equal, 0);
        let all_lanes_wait = self.random.percent(30);
        let waiting = |condition| if all_lanes_wait { condition } else { both(is_leader.clone(), condition) };
        let pattern = self.random.below(4);
        let channel = self.channel(!all_lanes_wait && pattern != 0);
        let inner = Scope { jumps: Vec::new(), ..scope.nested(false) };
        let send = self.send(&inner, &channel);
        match pattern {
            // The last tells all others.
            0 => {
                let is_last = both(is_leader.clone(), own.compare(Equal, last.clone()));
                vec![when(is_last, send), when(waiting(is_not_last), self.receive(&inner, &channel, last, one))]
            }
            // All others tell the first.
            1 => {
                let is_sender = both(is_leader.clone(), own.clone().compare_number(Unequal, 0));
                let is_first = both(own.compare_number(Equal, 0), last.clone().compare_number(Greater, 0));
                let receive = self.receive(&inner, &channel, one, last);
                if self.random.percent(50) {
                    vec![Statement::If(is_sender, send, vec![when(waiting(is_first), receive)])]
                } else {
                    vec![when(is_sender, send), when(waiting(is_first), receive)]
                }
            }
            // Each tells the one before it, at once or when it has heard from the one after it.
            2 => vec![
                when(is_leader.clone(), send),
                when(waiting(is_not_last), self.receive(&inner, &channel, next, one)),
            ],
            _ => {
                let turn = self.variable(Element::Plain(INT), None, Role::Reserved);
                let receive = when(waiting(is_not_last), self.receive(&inner, &channel, next, one));
                let head =
                    vec![when(own.compare(Equal, self.read(turn)), vec![receive, when(is_leader.clone(), send)])];
                vec![Statement::Loop(Box::new(Loop {
                    counter: turn,
                    start: last,
                    condition: self.read(turn).compare(Greater, Expression::number(INT, -1)),
                    next: self.read(turn).with_number(Sub, 1),
                    tests_first: true,
                    side_entry: None,
                    head,
                    tail: Vec::new(),
                }))]
            }
        }
    }

    fn channel(&mut self, has_one_waiter: bool) -> Channel {
        use Poll::*;
        let mut polls = vec![Load, Load, RelaxedLoad, AddZero, OrZero, MaxZero, CompareAndSwap];
        if has_one_waiter {
            polls.extend([TakeByExchange, TakeByCompareAndSwap, TakeByDecrement].repeat(2));
        }
        // This is a race by the letter, which the CPU device promises to bear.
        if !self.device.is_gpu {
            polls.push(VolatileLoad);
        }
        let slots = self.kernel.range.local.iter().product::<usize>().div_ceil(self.device.sub_group_size);
        let (storage, (group, groups)) = if self.uses(Feature::Barriers, 50) {
            (Storage::Local, (Expression::number(INT, 0), 1))
        } else {
            (Storage::Global, self.linear_id(Query::GroupId))
        };
        let ty = self.any_type();
        let [flags, mailboxes] =
            [INT, ty].map(|ty| self.add_reserved(storage, Element::Plain(ty), Some(groups * slots)));
        Channel { flags, mailboxes, ty, start: group.to(INT).with_number(Mul, slots), poll: self.random.pick(&polls) }
    }

    fn flag(&mut self, channel: &Channel, sub_group: Expression) -> Expression {
        let pointer = self.address_of(channel.at(channel.flags, sub_group));
        if self.random.percent(15) { pointer.to(Space::Generic.pointer()) } else { pointer }
    }

    fn send(&mut self, scope: &Scope, channel: &Channel) -> Block {
        use Signal::*;
        let signals: &[_] = match channel.poll {
            Poll::TakeByDecrement => &[Add, FenceAndAdd],
            _ => &[Store, Exchange, Add, FenceAndAdd, FenceAndMax],
        };
        let mut block = if self.random.percent(30) { self.block(scope) } else { Vec::new() };
        let message = self.expression(scope, channel.ty, false, 1);
        block.push(Statement::Assign(channel.at(channel.mailboxes, query(Query::SubGroupId)), message));
        block.push(Statement::Signal(self.random.pick(signals), self.flag(channel, query(Query::SubGroupId))));
        block
    }

    /// Waits for `count` sub-groups from `first` on, and reads the mailbox of the last.
    fn receive(&mut self, scope: &Scope, channel: &Channel, first: Expression, count: Expression) -> Block {
        use Spin::*;
        let spin =
            self.random.pick(&[While, DoWhile, Goto, InTurn, Advancing, RoundRobin, Bounded, Backoff, ThroughMemory]);
        let mailbox = channel.at(channel.mailboxes, first.clone().with(Add, count.clone()).with_number(Sub, 1));
        let wait = Statement::Wait { spin, poll: channel.poll, flags: self.flag(channel, first), count };
        let mut block = vec![wait, self.observe(Expression::load(channel.ty, mailbox))];
        if self.random.percent(30) {
            block.extend(self.block(scope));
        }
        block
    }
}
