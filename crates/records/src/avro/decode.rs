//! Reads values in Avro's binary encoding.

use std::io::{self, BufRead};

use millrace_formats::{MAX_DEPTH, Map, Value};
use millrace_sdk::Fault;

use crate::{Schema, Type, Unfit, Unit, read::MAX_RECORD_MIB, stored::Stored};

pub struct Decoder<R> {
    pub input: R,
    /// How many bytes have been read.
    pub taken: u64,
    /// What the current record may still take. Each value counts, since some take no bytes.
    allowance: usize,
    /// Trouble with the disk, which is no fault of the content.
    trouble: Option<io::Error>,
}

impl<R: BufRead> Decoder<R> {
    pub fn new(input: R) -> Self {
        Self { input, taken: 0, allowance: 0, trouble: None }
    }

    /// Reads one record or header, within the limits for one.
    pub fn whole<T>(&mut self, read: impl FnOnce(&mut Self) -> Result<T, Unfit>) -> Result<T, Fault> {
        self.allowance = MAX_RECORD_MIB << 20;
        read(self).map_err(|unfit| self.trouble.take().map_or_else(|| unfit.into(), Fault::from))
    }

    pub fn has_more(&mut self) -> io::Result<bool> {
        Ok(!self.input.fill_buf()?.is_empty())
    }

    pub fn record(&mut self, schema: &Schema, depth: usize) -> Result<Map, Unfit> {
        let mut record = Map::with_capacity_and_hasher(schema.fields().len(), Default::default());
        for field in schema.fields() {
            record.insert(field.name.clone(), self.value(&field.ty, depth).map_err(|unfit| unfit.within(&field.name))?);
        }
        Ok(record)
    }

    fn value(&mut self, ty: &Type, depth: usize) -> Result<Value, Unfit> {
        self.spend(8)?;
        let stored = match ty {
            Type::Null => return Ok(Value::Null),
            Type::Choice(choices) => {
                let index = self.long()?;
                let choice = usize::try_from(index).ok().and_then(|index| choices.get(index));
                return self
                    .value(choice.ok_or_else(|| Unfit::new(format!("the union has no member {index}")))?, depth);
            }
            Type::Array(_) | Type::Map(_) | Type::Record(_) | Type::Recursive(_) => return self.nested(ty, depth + 1),
            Type::Boolean => match self.array()? {
                [byte @ (0 | 1)] => Stored::Bool(byte == 1),
                [other] => return Err(Unfit::new(format!("{other} is not a boolean"))),
            },
            Type::Float => Stored::Float(f32::from_le_bytes(self.array()?)),
            Type::Double | Type::Number => Stored::Double(f64::from_le_bytes(self.array()?)),
            Type::Fixed(fixed) | Type::Decimal { fixed: Some(fixed), .. } => {
                Stored::Bytes(self.fixed(fixed.size)?.into())
            }
            Type::String | Type::Uuid | Type::Bytes | Type::Decimal { .. } => Stored::Bytes(self.bytes()?.into()),
            Type::Time(Unit::Nanos) => return self.value(&Type::String, depth),
            _ => Stored::Long(self.long()?),
        };
        stored.into_value(ty)
    }

    fn nested(&mut self, ty: &Type, depth: usize) -> Result<Value, Unfit> {
        if depth >= MAX_DEPTH {
            return Err(Unfit::new(format!("it is nested more than {MAX_DEPTH} deep")));
        }
        let (mut elements, mut entries) = (Vec::new(), Map::default());
        match ty {
            Type::Array(item) => {
                self.items(|own| own.value(item, depth).map(|element| elements.push(element)))?;
                return Ok(Value::Array(elements));
            }
            Type::Map(item) => self.items(|own| {
                let key = own.value(&Type::String, depth)?;
                own.value(item, depth).map(|value| drop(entries.insert(key.text().into(), value)))
            })?,
            _ => entries = self.record(&ty.as_record().ok_or_else(|| Unfit::new("its schema is gone"))?, depth)?,
        }
        Ok(Value::Object(entries))
    }

    /// The items of an array or map come in runs. A negative count is followed by the run's size.
    pub fn items(&mut self, mut item: impl FnMut(&mut Self) -> Result<(), Unfit>) -> Result<(), Unfit> {
        loop {
            let count = self.long()?;
            match count {
                0 => return Ok(()),
                ..0 => drop(self.long()?),
                _ => {}
            }
            (0..count.unsigned_abs()).try_for_each(|_| item(self))?;
        }
    }

    #[inline]
    pub fn long(&mut self) -> Result<i64, Unfit> {
        let mut zigzag = 0;
        for shift in (0..64).step_by(7) {
            let [byte] = self.array()?;
            zigzag |= u64::from(byte & 0x7F) << shift;
            if byte < 0x80 {
                return Ok((zigzag >> 1) as i64 ^ -((zigzag & 1) as i64));
            }
        }
        Err(Unfit::new("an integer is too long"))
    }

    pub fn bytes(&mut self) -> Result<Vec<u8>, Unfit> {
        let length = self.length()?;
        self.fixed(length)
    }

    pub fn length(&mut self) -> Result<usize, Unfit> {
        usize::try_from(self.long()?).map_err(|_| Unfit::new("a length is negative"))
    }

    fn fixed(&mut self, length: usize) -> Result<Vec<u8>, Unfit> {
        self.spend(length)?;
        self.exactly(length)
    }

    pub fn exactly(&mut self, length: usize) -> Result<Vec<u8>, Unfit> {
        let mut bytes = vec![0; length];
        self.fill(&mut bytes).map(|()| bytes)
    }

    #[inline]
    pub fn array<const N: usize>(&mut self) -> Result<[u8; N], Unfit> {
        let mut bytes = [0; N];
        self.fill(&mut bytes).map(|()| bytes)
    }

    #[inline]
    fn fill(&mut self, bytes: &mut [u8]) -> Result<(), Unfit> {
        self.taken += bytes.len() as u64;
        self.input.read_exact(bytes).map_err(|error| {
            self.trouble = Some(error).filter(|error| error.kind() != io::ErrorKind::UnexpectedEof);
            Unfit::new("the Avro data ends too soon")
        })
    }

    #[inline]
    pub fn spend(&mut self, bytes: usize) -> Result<(), Unfit> {
        let too_large = || Unfit::new(format!("the record is larger than {MAX_RECORD_MIB} MiB"));
        self.allowance = self.allowance.checked_sub(bytes).ok_or_else(too_large)?;
        Ok(())
    }
}
