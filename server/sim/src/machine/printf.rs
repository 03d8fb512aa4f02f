//! Device `printf`.

use std::fmt;

use fish_printf::{Arg, printf_c_locale};
use ir::{Scalar, eval};

use super::warp::Active;
use super::{Machine, PRINTF_BYTES};
use crate::Reason;
use crate::code::Step;

impl Machine<'_> {
    pub(super) fn printf(
        &mut self,
        step: &Step,
        active: &mut Active,
        types: &[Scalar],
    ) -> Result<(), Reason> {
        let is_full = self.printed.len() >= PRINTF_BYTES;
        for lane in gpu::lanes(if is_full { 0 } else { active.mask }) {
            let format = self.string(active, lane, active.operand(step, 0)[lane])?;
            let mut arguments = Vec::new();
            for (conversion, (at, &ty)) in conversions(&format).zip(types.iter().enumerate().skip(1)) {
                let bits = active.operand(step, at)[lane];
                let is_wide = ty.size() == 8;
                arguments.push(match conversion {
                    's' => Arg::String(self.string(active, lane, bits)?),
                    'c' => Arg::UInt(bits & 0xff),
                    _ if ty.is_float() => Arg::Float(eval::to_f64(ty, bits)),
                    'd' | 'i' | '*' => {
                        Arg::SInt(if is_wide { bits as i64 } else { (bits as i32).into() }, 64)
                    }
                    _ => Arg::UInt(if is_wide { bits } else { bits & 0xffff_ffff }),
                });
            }
            let mut buffer = Buffer(&mut self.printed);
            if printf_c_locale(&mut buffer, format.as_str(), &mut arguments)
                .is_err_and(|error| !matches!(error, fish_printf::Error::Fmt(_)))
            {
                return Err(Reason::Unknown("the arguments of this `printf` do not fit its format".into()));
            }
        }
        active.give(step, 0, &[types.len().saturating_sub(1) as u64; 32]);
        Ok(())
    }
}

/// The letter, or the `*`, that takes each argument.
fn conversions(format: &str) -> impl Iterator<Item = char> {
    let mut is_open = false;
    format.chars().filter(move |&c| {
        let is_final = is_open && c.is_ascii_alphabetic() && !"hljztL".contains(c);
        let takes_argument = is_final || is_open && c == '*';
        is_open = if c == '%' { !is_open } else { is_open && !is_final };
        takes_argument
    })
}

/// Refuses more once it is full.
struct Buffer<'a>(&'a mut String);

impl fmt::Write for Buffer<'_> {
    fn write_str(&mut self, text: &str) -> fmt::Result {
        if self.0.len() < PRINTF_BYTES { self.0.write_str(text) } else { Err(fmt::Error) }
    }
}
