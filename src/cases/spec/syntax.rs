//! A spec's text as a tree of fields, with no meaning given to their names.

use crate::util::text::excerpt;

/// Real specs nest two deep.
const MAX_DEPTH: usize = 16;
/// A field costs far more memory than its text, so the limit on an entry's size would not bound them.
const MAX_FIELDS: usize = 1_000_000;

pub struct Field<'a> {
    pub name: &'a [u8],
    pub body: Body<'a>,
    /// The offset of its name.
    pub at: usize,
}

pub enum Body<'a> {
    Text(&'a [u8]),
    Block(Vec<Field<'a>>),
}

/// What is wrong, and at which offset.
pub struct SpecError(pub usize, pub String);

enum Token<'a> {
    Open,
    Close,
    Colon,
    Word(&'a [u8]),
    Quoted(&'a [u8]),
    End,
}

pub fn parse(text: &[u8]) -> Result<Vec<Field<'_>>, SpecError> {
    Parser { text, at: 0, token_start: 0, fields: 0 }.fields(0)
}

/// The length of the white space character that `text` starts with. Text that was pasted from a web page has
/// no-break spaces, and files that were joined have byte-order marks inside.
fn space_at(text: &[u8]) -> Option<usize> {
    let first = match *text.first()? {
        byte if byte.is_ascii() => byte.into(),
        _ => text[..text.len().min(3)].utf8_chunks().next()?.valid().chars().next()?,
    };
    (first.is_whitespace() || first == '\u{feff}').then_some(first.len_utf8())
}

struct Parser<'a> {
    text: &'a [u8],
    at: usize,
    token_start: usize,
    fields: usize,
}

impl<'a> Parser<'a> {
    fn error(&self, message: impl Into<String>) -> SpecError {
        SpecError(self.token_start, message.into())
    }

    fn cut_short(&self, inside: &str) -> SpecError {
        self.error(format!("the spec is cut short inside {inside}; generate or copy it again"))
    }

    fn token(&mut self) -> Result<Token<'a>, SpecError> {
        let mut rest = &self.text[self.at..];
        while let Some(length) = space_at(rest) {
            rest = &rest[length..];
        }
        self.token_start = self.text.len() - rest.len();
        let (token, length) = match rest {
            [] => (Token::End, 0),
            [b'{', ..] => (Token::Open, 1),
            [b'}', ..] => (Token::Close, 1),
            [b':', ..] => (Token::Colon, 1),
            [b'"', inner @ ..] => {
                let length = memchr::memchr(b'"', inner).ok_or_else(|| self.cut_short("a string"))?;
                (Token::Quoted(&inner[..length]), length + 2)
            }
            _ => {
                let ends_word =
                    |at: &usize| b"{}:\"".contains(&rest[*at]) || space_at(&rest[*at..]).is_some();
                let length = (0..rest.len()).find(ends_word).unwrap_or(rest.len());
                (Token::Word(&rest[..length]), length)
            }
        };
        self.at = self.token_start + length;
        Ok(token)
    }

    fn fields(&mut self, depth: usize) -> Result<Vec<Field<'a>>, SpecError> {
        if depth > MAX_DEPTH {
            return Err(self.error(format!("blocks nest deeper than the limit of {MAX_DEPTH}")));
        }
        let mut fields = Vec::new();
        loop {
            let name = match self.token()? {
                Token::Word(name) if name.iter().all(u8::is_ascii_graphic) => name,
                // It may be a known name with an invisible character in it, so it cannot be ignored.
                Token::Word(name) => {
                    let name = excerpt(name).escape_default().to_string().replace("\\\"", "\"");
                    return Err(self.error(format!(
                        "the field {name} has a character that is not plain ASCII; retype it"
                    )));
                }
                Token::End if depth == 0 => return Ok(fields),
                Token::Close if depth > 0 => return Ok(fields),
                Token::End => return Err(self.cut_short("a block")),
                _ => {
                    let found = excerpt(&self.text[self.token_start..self.at]);
                    return Err(self.error(format!("expected the name of a field, found {found}")));
                }
            };
            self.fields += 1;
            if self.fields > MAX_FIELDS {
                return Err(self.error(format!("there are more fields than the limit of {MAX_FIELDS}")));
            }
            let at = self.token_start;
            fields.push(Field { name, body: self.body(name, depth)?, at });
        }
    }

    fn body(&mut self, name: &[u8], depth: usize) -> Result<Body<'a>, SpecError> {
        let mut token = self.token()?;
        let has_colon = matches!(token, Token::Colon);
        if has_colon {
            token = self.token()?;
        }
        match token {
            Token::Open => Ok(Body::Block(self.fields(depth + 1)?)),
            Token::Word(text) | Token::Quoted(text) if has_colon => Ok(Body::Text(text)),
            Token::End => Err(self.cut_short(&format!("the field {}", excerpt(name)))),
            _ => {
                Err(self.error(format!("expected a colon and a value, or a block, after {}", excerpt(name))))
            }
        }
    }
}
