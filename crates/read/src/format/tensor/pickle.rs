//! A pickle read as data. Nothing that it names is looked up or called, and any name but those of a tensor is refused.

use std::collections::HashMap;

use anyhow::{Context, Result, bail, ensure};
use ascq_base::text::excerpt;
use ascq_base::{Error, say};

use super::Kind;

/// Each builds at most one object, so this bounds what a pickle takes in memory.
pub const MAX_PICKLE_OPCODES: usize = 1 << 23;

/// Objects refer to each other by number, so that shared, cyclic and deep ones cost nothing to hold or drop.
pub type Id = usize;

#[derive(Debug)]
pub enum Object<'a> {
    None,
    Integer(i64),
    Float(f64),
    Text(&'a str),
    /// A list or a tuple.
    List(Vec<Id>),
    /// Keys and values in turn.
    Dict(Vec<Id>),
    Name(Name),
    /// Holds the tuple that describes it.
    Storage(Id),
    /// Holds the tuple of arguments that would rebuild it.
    Tensor(Id),
}

#[derive(Debug, Clone, Copy)]
pub enum Name {
    RebuildTensor,
    OrderedDict,
    /// The kind and size of a storage's or a tensor's elements.
    Elements(Kind, usize),
    /// A storage of pairs of floats of this size.
    Complex(usize),
    /// How an NPU had arranged the elements. They are saved in the ordinary way.
    NpuFormat,
}

fn allowed(module: &str, name: &str) -> Result<Name> {
    let storage = Name::Elements;
    Ok(match (module, name) {
        ("torch._utils", "_rebuild_tensor_v2" | "_rebuild_tensor_v3")
        | ("torch_npu.utils.storage", "_rebuild_npu_tensor") => Name::RebuildTensor,
        ("torch_npu.npu._format", "Format") => Name::NpuFormat,
        ("collections", "OrderedDict") => Name::OrderedDict,
        ("torch", "LongStorage") => storage(Kind::Signed, 8),
        ("torch", "IntStorage") => storage(Kind::Signed, 4),
        ("torch", "ShortStorage") => storage(Kind::Signed, 2),
        ("torch", "CharStorage") => storage(Kind::Signed, 1),
        ("torch", "ByteStorage" | "BoolStorage") => storage(Kind::Unsigned, 1),
        ("torch", "FloatStorage") => storage(Kind::Float, 4),
        ("torch", "DoubleStorage") => storage(Kind::Float, 8),
        ("torch", "HalfStorage") => storage(Kind::Float, 2),
        ("torch", "BFloat16Storage") => storage(Kind::Bfloat, 2),
        ("torch", "ComplexFloatStorage") => Name::Complex(4),
        ("torch", "ComplexDoubleStorage") => Name::Complex(8),
        // Newer types have no storage of their own, and the tensor names them.
        ("torch.storage", "UntypedStorage") => storage(Kind::Unsigned, 1),
        ("torch", "float8_e4m3fn") => storage(Kind::E4m3, 1),
        ("torch", "float8_e5m2") => storage(Kind::Float, 1),
        ("torch", "uint16") => storage(Kind::Unsigned, 2),
        ("torch", "uint32") => storage(Kind::Unsigned, 4),
        ("torch", "uint64") => storage(Kind::Unsigned, 8),
        _ => bail!(say!("pickle.name_refused", name = excerpt(&format!("{module}.{name}")))),
    })
}

#[derive(Debug, Default)]
pub struct Pickle<'a> {
    objects: Vec<Object<'a>>,
    pub root: Id,
}

impl<'a> Pickle<'a> {
    pub fn parse(bytes: &'a [u8]) -> Result<Self> {
        let mut machine = Machine { rest: bytes, ..Machine::default() };
        loop {
            let place = bytes.len() - machine.rest.len();
            if let Some(root) = machine.step().with_context(|| say!("place.byte", offset = place))? {
                return Ok(Pickle { objects: machine.objects, root });
            }
        }
    }

    pub fn get(&self, id: Id) -> &Object<'a> {
        &self.objects[id]
    }

    pub fn list(&self, id: Id) -> Option<&[Id]> {
        if let Object::List(items) = self.get(id) { Some(items) } else { None }
    }

    /// The value of `key`, if `id` is a dictionary with that key and the value is not `None`.
    pub fn member(&self, id: Id, key: &str) -> Option<Id> {
        let Object::Dict(items) = self.get(id) else { return None };
        let entry =
            items.chunks_exact(2).rfind(|entry| matches!(self.get(entry[0]), Object::Text(text) if *text == key))?;
        Some(entry[1]).filter(|&value| !matches!(self.get(value), Object::None))
    }

    pub fn size(&self, id: Id) -> Option<usize> {
        if let Object::Integer(value) = self.get(id) { usize::try_from(*value).ok() } else { None }
    }
}

#[derive(Default)]
struct Machine<'a> {
    rest: &'a [u8],
    objects: Vec<Object<'a>>,
    stack: Vec<Id>,
    marks: Vec<usize>,
    memo: HashMap<u64, Id>,
    opcodes: usize,
}

impl<'a> Machine<'a> {
    /// Follows one opcode, and gives the result if it was the last.
    fn step(&mut self) -> Result<Option<Id>> {
        self.opcodes += 1;
        ensure!(
            self.opcodes <= MAX_PICKLE_OPCODES,
            Error::limit(say!("limit.opcodes", max_pickle_opcodes = MAX_PICKLE_OPCODES))
        );
        match self.take(1)?[0] {
            b'.' => return self.pop().map(Some),
            0x80 => self.take(1).map(drop)?,
            0x95 => self.take(8).map(drop)?,
            b'(' => self.marks.push(self.stack.len()),
            opcode @ (b'q' | b'r' | 0x94) => {
                let key = if opcode == 0x94 { self.memo.len() as u64 } else { self.unsigned(opcode == b'r')? };
                self.memo.insert(key, self.top()?);
            }
            opcode @ (b'h' | b'j') => {
                let key = self.unsigned(opcode == b'j')?;
                self.stack.push(*self.memo.get(&key).with_context(|| say!("pickle.not_stored"))?);
            }
            opcode @ (b'a' | b'e' | b's' | b'u') => {
                let items = match opcode {
                    b'a' => self.pop_many(1)?,
                    b's' => self.pop_many(2)?,
                    _ => self.pop_to_mark()?,
                };
                let target = self.top()?;
                match (&mut self.objects[target], opcode) {
                    (Object::List(all), b'a' | b'e') => all.extend(items),
                    (Object::Dict(all), b's' | b'u') if items.len() % 2 == 0 => all.extend(items),
                    _ => bail!(say!("pickle.no_container")),
                }
            }
            opcode => {
                let object = self.build(opcode)?;
                self.stack.push(self.objects.len());
                self.objects.push(object);
            }
        }
        Ok(None)
    }

    fn build(&mut self, opcode: u8) -> Result<Object<'a>> {
        Ok(match opcode {
            b'N' => Object::None,
            0x88 | 0x89 => Object::Integer((opcode == 0x88).into()),
            b'K' => Object::Integer(self.take(1)?[0].into()),
            b'M' => Object::Integer(u16::from_le_bytes(self.array()?).into()),
            b'J' => Object::Integer(i32::from_le_bytes(self.array()?).into()),
            0x8a => {
                let digits = self.counted(false)?;
                ensure!(digits.len() <= 8, say!("pickle.huge_integer"));
                let sign = digits.last().map_or(0, |&byte| -i64::from(byte >> 7));
                Object::Integer(digits.iter().rev().fold(sign, |value, &byte| value << 8 | i64::from(byte)))
            }
            b'G' => Object::Float(f64::from_be_bytes(self.array()?)),
            b'X' | 0x8c => Object::Text(utf8(self.counted(opcode == b'X')?)?),
            b'}' => Object::Dict(Vec::new()),
            b']' | b')' => Object::List(Vec::new()),
            0x85..=0x87 => Object::List(self.pop_many(usize::from(opcode - 0x84))?),
            b't' => Object::List(self.pop_to_mark()?),
            b'c' => Object::Name(allowed(self.line()?, self.line()?)?),
            0x93 => {
                let (name, module) = (self.pop()?, self.pop()?);
                match (&self.objects[module], &self.objects[name]) {
                    (Object::Text(module), Object::Text(name)) => Object::Name(allowed(module, name)?),
                    _ => bail!(say!("pickle.name_not_text")),
                }
            }
            b'Q' => Object::Storage(self.pop()?),
            b'R' => {
                let (arguments, callee) = (self.pop()?, self.pop()?);
                match (&self.objects[callee], &self.objects[arguments]) {
                    (Object::Name(Name::RebuildTensor), _) => Object::Tensor(arguments),
                    (Object::Name(Name::NpuFormat), _) => Object::None,
                    (Object::Name(Name::OrderedDict), Object::List(none)) if none.is_empty() => {
                        Object::Dict(Vec::new())
                    }
                    _ => bail!(say!("pickle.call_refused")),
                }
            }
            _ => bail!(say!("pickle.opcode_refused", opcode = format!("{opcode:#04x}"))),
        })
    }

    fn take(&mut self, count: usize) -> Result<&'a [u8]> {
        self.rest.split_off(..count).with_context(|| say!("file.cut"))
    }

    fn array<const N: usize>(&mut self) -> Result<[u8; N]> {
        Ok(self.take(N)?.try_into()?)
    }

    /// Of four bytes if `wide`, else of one.
    fn unsigned(&mut self, wide: bool) -> Result<u64> {
        Ok(if wide { u32::from_le_bytes(self.array()?).into() } else { self.take(1)?[0].into() })
    }

    fn counted(&mut self, wide: bool) -> Result<&'a [u8]> {
        let length = self.unsigned(wide)?;
        self.take(length as usize)
    }

    fn line(&mut self) -> Result<&'a str> {
        let length = memchr::memchr(b'\n', self.rest).unwrap_or(self.rest.len());
        utf8(&self.take(length + 1)?[..length])
    }

    fn top(&self) -> Result<Id> {
        self.stack.last().copied().context(EMPTY_STACK)
    }

    fn pop(&mut self) -> Result<Id> {
        self.stack.pop().context(EMPTY_STACK)
    }

    fn pop_many(&mut self, count: usize) -> Result<Vec<Id>> {
        let start = self.stack.len().checked_sub(count).context(EMPTY_STACK)?;
        Ok(self.stack.split_off(start))
    }

    fn pop_to_mark(&mut self) -> Result<Vec<Id>> {
        let start = self.marks.pop().filter(|&start| start <= self.stack.len()).context(EMPTY_STACK)?;
        Ok(self.stack.split_off(start))
    }
}

const EMPTY_STACK: &str = "it takes more from its stack than it put there";

fn utf8(bytes: &[u8]) -> Result<&str> {
    std::str::from_utf8(bytes).with_context(|| say!("pickle.not_utf8"))
}
