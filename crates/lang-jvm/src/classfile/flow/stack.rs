//! The operand stack of a method, and what the instructions that only compute do to it (JVMS chapter 6).

use anyhow::{Context, Result, bail};

use super::Value;
use crate::classfile::opcode::*;

/// `None` stands for what is not followed: a number, or an object that the method made itself.
pub type Slot = Option<Value>;

/// A `long` or a `double` takes two slots.
#[derive(Clone, Default)]
pub struct Stack {
    slots: Vec<Slot>,
}

impl Stack {
    /// A handler starts with nothing but the exception.
    pub fn of_handler() -> Self {
        Self { slots: vec![None] }
    }

    pub fn slots_mut(&mut self) -> &mut [Slot] {
        &mut self.slots
    }

    pub fn push(&mut self, value: Value) {
        self.slots.push(Some(value));
    }

    pub fn push_unfollowed(&mut self, count: usize) {
        self.slots.resize(self.slots.len() + count, None);
    }

    /// Returns the slots in the order in which they were pushed.
    pub fn pop_slots(&mut self, count: usize) -> Result<Vec<Slot>> {
        let remaining = self.slots.len().checked_sub(count).context("the stack runs empty")?;
        Ok(self.slots.split_off(remaining))
    }

    /// Pops one operand that takes `size` slots.
    pub fn pop_operand(&mut self, size: usize) -> Result<Slot> {
        Ok(self.pop_slots(size)?.first().copied().flatten())
    }

    pub fn pop(&mut self) -> Result<Slot> {
        self.pop_operand(1)
    }

    /// Executes an instruction that neither changes an object nor passes one on.
    pub fn execute_plain(&mut self, opcode: u8) -> Result<()> {
        match opcode {
            DUP => self.duplicate(1, 0),
            DUP_X1 => self.duplicate(1, 1),
            DUP_X2 => self.duplicate(1, 2),
            DUP2 => self.duplicate(2, 0),
            DUP2_X1 => self.duplicate(2, 1),
            DUP2_X2 => self.duplicate(2, 2),
            SWAP => {
                let top = self.pop_slots(2)?;
                self.slots.extend(top.into_iter().rev());
                Ok(())
            }
            _ => {
                let (popped, pushed) = popped_and_pushed(opcode)?;
                self.pop_slots(popped)?;
                self.push_unfollowed(pushed);
                Ok(())
            }
        }
    }

    /// Copies the top `count` slots, and puts the copy beneath the `skipped` slots that lie under them.
    fn duplicate(&mut self, count: usize, skipped: usize) -> Result<()> {
        let top = self.pop_slots(skipped + count)?;
        self.slots.extend_from_slice(&top[skipped..]);
        self.slots.extend_from_slice(&top);
        Ok(())
    }
}

/// How many slots an instruction pops, and how many it then pushes.
fn popped_and_pushed(opcode: u8) -> Result<(usize, usize)> {
    Ok(match opcode {
        // Constants, loads and stores.
        ACONST_NULL..=ICONST_5 | FCONST_0..=FCONST_2 | BIPUSH | SIPUSH | LDC | LDC_W => (0, 1),
        LCONST_0 | LCONST_1 | DCONST_0 | DCONST_1 | LDC2_W => (0, 2),
        ILOAD | FLOAD | ILOAD_0..=ILOAD_3 | FLOAD_0..=FLOAD_3 => (0, 1),
        LLOAD | DLOAD | LLOAD_0..=LLOAD_3 | DLOAD_0..=DLOAD_3 => (0, 2),
        ISTORE | FSTORE | ISTORE_0..=ISTORE_3 | FSTORE_0..=FSTORE_3 | POP => (1, 0),
        LSTORE | DSTORE | LSTORE_0..=LSTORE_3 | DSTORE_0..=DSTORE_3 | POP2 => (2, 0),

        // Objects and arrays.
        NEW => (0, 1),
        NEWARRAY | ANEWARRAY | ARRAYLENGTH | INSTANCEOF => (1, 1),
        IALOAD | FALOAD | BALOAD | CALOAD | SALOAD => (2, 1),
        LALOAD | DALOAD => (2, 2),
        MONITORENTER | MONITOREXIT => (1, 0),

        // Arithmetic and conversions.
        IADD | ISUB | IMUL | IDIV | IREM | IAND | IOR | IXOR | ISHL | ISHR | IUSHR => (2, 1),
        FADD | FSUB | FMUL | FDIV | FREM | FCMPL | FCMPG => (2, 1),
        LADD | LSUB | LMUL | LDIV | LREM | LAND | LOR | LXOR | DADD | DSUB | DMUL | DDIV | DREM => (4, 2),
        LSHL | LSHR | LUSHR => (3, 2),
        LCMP | DCMPL | DCMPG => (4, 1),
        INEG | FNEG | I2F | F2I | I2B | I2C | I2S => (1, 1),
        LNEG | DNEG | L2D | D2L => (2, 2),
        I2L | I2D | F2L | F2D => (1, 2),
        L2I | L2F | D2I | D2F => (2, 1),

        // Control flow, and what leaves the stack alone.
        NOP | IINC | GOTO | GOTO_W | RETURN => (0, 0),
        IFEQ..=IFLE | IFNULL | IFNONNULL | TABLESWITCH | LOOKUPSWITCH | IRETURN | FRETURN => (1, 0),
        IF_ICMPEQ..=IF_ACMPNE | LRETURN | DRETURN => (2, 0),

        // That leaves `jsr` and `ret`, which only old compilers write.
        _ => bail!("subroutines are not followed"),
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    fn after(opcode: u8) -> Vec<Slot> {
        let mut stack = Stack { slots: locals(&[0, 1, 2]) };
        stack.execute_plain(opcode).unwrap();
        stack.slots
    }

    fn locals(slots: &[usize]) -> Vec<Slot> {
        slots.iter().map(|&slot| Some(Value::Local(slot))).collect()
    }

    #[test]
    fn shuffles_slots_as_the_specification_says() {
        assert_eq!(after(DUP), locals(&[0, 1, 2, 2]));
        assert_eq!(after(DUP_X2), locals(&[2, 0, 1, 2]));
        assert_eq!(after(DUP2_X1), locals(&[1, 2, 0, 1, 2]));
        assert_eq!(after(SWAP), locals(&[0, 2, 1]));
        assert_eq!(after(LSHL), [None, None]);
    }

    #[test]
    fn popping_too_much_is_an_error() {
        assert!(Stack::of_handler().execute_plain(POP2).is_err());
    }
}
