//! Storm's `StormTopology` in Thrift's binary protocol: the fields that bear on scheduling.
//!
//! No memory is reserved for a stated count, and what is kept is counted against a limit.

use std::collections::{BTreeMap, BTreeSet};

use thrift::TConfiguration;
use thrift::protocol::{TBinaryInputProtocol, TInputProtocol, TType};

use crate::model::limits::{MAX_COMPONENTS, MAX_NAME_BYTES, MAX_STREAMS};
use crate::model::{Fault, Grouping, Role, excess};

const PARTIAL_KEY_CLASS: &[u8] = b".grouping.PartialKeyGrouping";
/// A serialised Java object names its class within this many bytes.
const CLASS_NAME_BYTES: usize = 128;

#[derive(Default)]
pub(super) struct Code {
    pub components: Vec<Declared>,
    /// The components that use each region of shared memory.
    pub users: BTreeMap<String, BTreeSet<String>>,
    /// Each region's MB on the heap, off it for each worker, and off it for each node.
    pub regions: BTreeMap<String, [f64; 3]>,
}

pub(super) struct Declared {
    pub id: String,
    pub role: Role,
    pub inputs: Vec<Input>,
    pub parallelism_hint: Option<i32>,
    pub json_conf: Option<String>,
}

pub(super) struct Input {
    pub from: String,
    pub stream: String,
    /// `None` for one that a later Storm has added.
    pub grouping: Option<Grouping>,
}

#[derive(Debug, thiserror::Error)]
pub(super) enum Flaw {
    #[error("it is cut off, or a length in it is false")]
    CutOff,
    #[error("it is nested more than 64 levels deep")]
    TooDeep,
    #[error("{0}")]
    Malformed(&'static str),
    #[error("{0}")]
    OverLimit(Fault),
}

impl From<thrift::Error> for Flaw {
    fn from(error: thrift::Error) -> Self {
        use thrift::ProtocolErrorKind::{DepthLimit, NegativeSize, SizeLimit};
        match error {
            thrift::Error::Transport(_) => Self::CutOff,
            thrift::Error::Protocol(error) if error.kind == DepthLimit => Self::TooDeep,
            thrift::Error::Protocol(error) if matches!(error.kind, NegativeSize | SizeLimit) => {
                Self::CutOff
            }
            _ => Self::Malformed("it holds an unknown type, or text that is not UTF-8"),
        }
    }
}

#[derive(Debug, thiserror::Error)]
#[error("this is not a topology as Storm writes it: {flaw} (byte {offset} of its Thrift data)")]
pub(super) struct CodeError {
    flaw: Flaw,
    offset: usize,
}

pub(super) fn decode(bytes: &[u8]) -> Result<Code, CodeError> {
    let limits = TConfiguration::builder()
        .max_frame_size(None)
        .max_string_size(Some(bytes.len()))
        .max_container_size(Some(bytes.len()))
        .build()
        .map_err(|error| CodeError { flaw: error.into(), offset: 0 })?;
    let protocol = TBinaryInputProtocol::with_config(bytes, true, limits);
    let mut wire = Wire { protocol, components: 0, streams: 0, regions: 0 };
    let code = wire.topology();
    code.map_err(|flaw| CodeError { flaw, offset: bytes.len() - wire.protocol.transport.len() })
}

type Read<T> = Result<T, Flaw>;

/// The input, and how many things have been kept from it.
struct Wire<'b> {
    protocol: TBinaryInputProtocol<&'b [u8]>,
    components: u64,
    streams: u64,
    regions: u64,
}

fn count(kept: &mut u64, things: &'static str, limit: usize) -> Read<()> {
    *kept += 1;
    excess(things, *kept, limit).map_or(Ok(()), |fault| Err(Flaw::OverLimit(fault)))
}

impl Wire<'_> {
    fn topology(&mut self) -> Read<Code> {
        let mut code = Code::default();
        self.fields(|wire, id, kind| match (id, kind) {
            (1 | 3, TType::Map) => wire.components(Role::Spout, &mut code.components),
            (2, TType::Map) => wire.components(Role::Bolt, &mut code.components),
            (9, TType::Map) => wire.users(&mut code.users),
            (10, TType::Map) => wire.regions(&mut code.regions),
            _ => wire.skip(kind),
        })?;
        if !self.protocol.transport.is_empty() {
            return Err(Flaw::Malformed("more data follows its end"));
        }
        Ok(code)
    }

    fn components(&mut self, role: Role, all: &mut Vec<Declared>) -> Read<()> {
        self.entries(TType::String, TType::Struct, |wire| {
            count(&mut wire.components, "components", MAX_COMPONENTS)?;
            let (id, inputs) = (wire.name()?, Vec::new());
            let mut one = Declared { id, role, inputs, parallelism_hint: None, json_conf: None };
            wire.fields(|wire, id, kind| match (id, kind) {
                (2, TType::Struct) => wire.common(&mut one),
                _ => wire.skip(kind),
            })?;
            all.push(one);
            Ok(())
        })
    }

    fn common(&mut self, component: &mut Declared) -> Read<()> {
        self.fields(|wire, id, kind| {
            match (id, kind) {
                (1, TType::Map) => wire.entries(TType::Struct, TType::Struct, |wire| {
                    wire.input().map(|input| component.inputs.push(input))
                })?,
                (3, TType::I32) => component.parallelism_hint = Some(wire.protocol.read_i32()?),
                (4, TType::String) => component.json_conf = Some(wire.protocol.read_string()?),
                _ => wire.skip(kind)?,
            }
            Ok(())
        })
    }

    fn input(&mut self) -> Read<Input> {
        count(&mut self.streams, "streams", MAX_STREAMS)?;
        let (mut from, mut stream) = (String::new(), String::new());
        self.fields(|wire, id, kind| match (id, kind) {
            (1, TType::String) => wire.name().map(|name| from = name),
            (2, TType::String) => wire.name().map(|name| stream = name),
            _ => wire.skip(kind),
        })?;
        Ok(Input { from, stream, grouping: self.grouping()? })
    }

    fn grouping(&mut self) -> Read<Option<Grouping>> {
        let mut grouping = None;
        self.fields(|wire, id, kind| {
            grouping = match (id, kind) {
                (1, TType::List) => Some(wire.fields_grouping()?),
                (6, TType::Struct) => Some(wire.object_grouping()?),
                (7, TType::String) => Some(custom_grouping(&wire.protocol.read_bytes()?)),
                _ => wire.skip(kind).map(|()| plain_grouping(id))?,
            };
            Ok(())
        })?;
        Ok(grouping)
    }

    fn fields_grouping(&mut self) -> Read<Grouping> {
        let fields = self.protocol.read_list_begin()?;
        (0..fields.size).try_for_each(|_| self.skip(fields.element_type))?;
        Ok(if fields.size == 0 { Grouping::Global } else { Grouping::Fields })
    }

    fn object_grouping(&mut self) -> Read<Grouping> {
        let mut class = Vec::new();
        self.fields(|wire, id, kind| match (id, kind) {
            (1, TType::String) => Ok(wire.protocol.read_bytes().map(|name| class = name)?),
            _ => wire.skip(kind),
        })?;
        Ok(custom_grouping(&class))
    }

    fn users(&mut self, users: &mut BTreeMap<String, BTreeSet<String>>) -> Read<()> {
        self.entries(TType::String, TType::Set, |wire| {
            let (component, regions) = (wire.name()?, wire.protocol.read_set_begin()?);
            if regions.size > 0 && regions.element_type != TType::String {
                return Err(WRONG_TYPES);
            }
            for _ in 0..regions.size {
                wire.count_region()?;
                users.entry(wire.name()?).or_default().insert(component.clone());
            }
            Ok(())
        })
    }

    fn regions(&mut self, regions: &mut BTreeMap<String, [f64; 3]>) -> Read<()> {
        self.entries(TType::String, TType::Struct, |wire| {
            wire.count_region()?;
            let sizes = regions.entry(wire.name()?).or_default();
            wire.fields(|wire, id, kind| match (id, kind) {
                (2..=4, TType::Double) => {
                    Ok(wire.protocol.read_double().map(|size| sizes[id as usize - 2] = size)?)
                }
                _ => wire.skip(kind),
            })
        })
    }

    fn count_region(&mut self) -> Read<()> {
        count(&mut self.regions, "regions of shared memory and uses of them", MAX_STREAMS)
    }

    /// Hands each field of a struct to `read`, which must consume it.
    fn fields(&mut self, mut read: impl FnMut(&mut Self, i16, TType) -> Read<()>) -> Read<()> {
        loop {
            let field = self.protocol.read_field_begin()?;
            if field.field_type == TType::Stop {
                return Ok(());
            }
            read(self, field.id.unwrap_or_default(), field.field_type)?;
        }
    }

    /// Calls `read` for each entry of a map with these types.
    fn entries(
        &mut self,
        key: TType,
        value: TType,
        mut read: impl FnMut(&mut Self) -> Read<()>,
    ) -> Read<()> {
        let map = self.protocol.read_map_begin()?;
        if map.size > 0 && (map.key_type, map.value_type) != (Some(key), Some(value)) {
            return Err(WRONG_TYPES);
        }
        (0..map.size).try_for_each(|_| read(self))
    }

    /// Without the spaces around it, as in our own files. Names get copied, so length is checked.
    fn name(&mut self) -> Read<String> {
        match self.protocol.read_string()?.trim() {
            name if name.len() > MAX_NAME_BYTES => {
                Err(Flaw::OverLimit(Fault::LongName { bytes: name.len() }))
            }
            name => Ok(name.to_owned()),
        }
    }

    fn skip(&mut self, kind: TType) -> Read<()> {
        Ok(self.protocol.skip(kind)?)
    }
}

const WRONG_TYPES: Flaw = Flaw::Malformed("a map or a set holds the wrong types");

fn plain_grouping(field: i16) -> Option<Grouping> {
    match field {
        2 => Some(Grouping::Shuffle),
        3 => Some(Grouping::All),
        4 => Some(Grouping::None),
        5 => Some(Grouping::Direct),
        8 => Some(Grouping::LocalOrShuffle),
        _ => None,
    }
}

/// From a class's name, or a serialised object of it.
fn custom_grouping(bytes: &[u8]) -> Grouping {
    let mut windows = bytes.windows(PARTIAL_KEY_CLASS.len()).take(CLASS_NAME_BYTES);
    let is_partial_key = windows.any(|window| window == PARTIAL_KEY_CLASS);
    if is_partial_key { Grouping::PartialKey } else { Grouping::Custom }
}
