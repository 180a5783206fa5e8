//! Parses a secrets file: bare or quoted lines, `.env` and shell assignments, YAML, JSON and CSV.

mod syntax;
mod values;

use anyhow::Result;

use self::syntax::{
    is_decoration, parse_csv_header, split_assignment, strip_comment, strip_quotes,
};
use self::values::{ValueKind, classify_value, is_variable_name, list_embedded_secrets};
use super::detect::is_random;
use super::matcher::MIN_SECRET_CHARS;
use super::secrets::{SecretSet, build_short_secret_error};
use crate::json::{Document, JsString};
use crate::messages::RedactMessage;
use crate::redact::preview::mask_secret;

const BEGIN_MARKER: &str = "-----BEGIN ";
const END_MARKER: &str = "-----END ";

/// The secrets that a user's file or prompt specifies.
#[derive(Debug, Default)]
pub struct SecretList {
    /// The secrets, in file order.
    pub secrets: Vec<String>,
    /// The number of values that are plainly not secrets.
    pub skipped_count: usize,
    /// The line number of each of `secrets`.
    line_numbers: Vec<usize>,
    current_line_number: usize,
}

/// Whether `character` is white space, or a zero-width character that copying from a web page adds.
fn is_invisible(character: char) -> bool {
    JsString::is_space(character) || matches!(character, '\u{200b}'..='\u{200f}' | '\u{2060}')
}

/// Returns `block` up to the end of its END marker.
fn trim_key_block(block: &str) -> &str {
    let marker_end = block.find(END_MARKER).and_then(|start| {
        let label_start = start + END_MARKER.len();
        Some(label_start + block[label_start..].find("-----")? + 5)
    });
    block[..marker_end.unwrap_or(block.len())].trim_end_matches(['"', '\'', ',', '\n'])
}

impl SecretList {
    /// Parses `text`. A line that has no known syntax is one secret.
    pub fn parse(text: &str) -> SecretList {
        // PowerShell's `>>` appends UTF-16 to a file of any encoding.
        let text = text.replace('\0', "");
        let mut list = SecretList::default();
        if list.add_json(&text, 1) {
            return list;
        }
        let mut lines = (1..)
            .zip(text.lines())
            .flat_map(|(line_number, line)| {
                line.split('\r')
                    .map(move |part| (line_number, part.trim_matches(is_invisible)))
            })
            .filter(|(_, line)| !line.is_empty())
            .peekable();
        let mut column_names: Vec<String> = Vec::new();
        while let Some((line_number, line)) = lines.next() {
            list.current_line_number = line_number;
            if list.add_json(line, line_number) {
                continue;
            }
            if let Some(start) = line.find(BEGIN_MARKER) {
                let mut block = line[start..].replace("\\n", "\n");
                while !block.contains(END_MARKER)
                    && let Some((_, line)) = lines.next()
                {
                    block.extend(["\n", line]);
                }
                list.add_secret(trim_key_block(&block));
            } else if column_names.len() == line.split(',').count() {
                for (name, cell) in std::iter::zip(&column_names, line.split(',')) {
                    list.add_named_value(name, strip_quotes(cell.trim()).unwrap_or(cell.trim()));
                }
            } else if let Some(names) = lines
                .peek()
                .and_then(|(_, next_line)| parse_csv_header(line, next_line))
            {
                column_names = names;
            } else {
                list.add_line(line);
            }
        }
        list
    }

    /// Fails if a secret is too short to be matched anywhere in a text. The error names its line.
    pub fn validate_lengths(&self) -> Result<()> {
        for (secret, &line_number) in std::iter::zip(&self.secrets, &self.line_numbers) {
            if SecretSet::validate_secret(secret).is_err() {
                let secret = mask_secret(&secret.as_str().into());
                return Err(build_short_secret_error(
                    RedactMessage::SecretTooShortOnLine {
                        secret,
                        line_number,
                    },
                ));
            }
        }
        Ok(())
    }

    fn add_secret(&mut self, secret: &str) {
        self.secrets.push(secret.into());
        self.line_numbers.push(self.current_line_number);
    }

    /// Adds the secrets inside `text`, and returns whether there is one.
    fn add_embedded_secrets(&mut self, text: &str) -> bool {
        let secrets = list_embedded_secrets(text);
        for secret in secrets.iter().filter(|secret| *secret != text) {
            self.add_secret(secret);
        }
        secrets.iter().any(|secret| secret != text)
    }

    /// Adds the strings of `text` if it is a JSON object or array, and returns whether it is.
    fn add_json(&mut self, text: &str, first_line_number: usize) -> bool {
        if !text.trim_start().starts_with(['{', '[']) {
            return false;
        }
        let Ok(document) = Document::parse(text.as_bytes()) else {
            return false;
        };
        self.current_line_number = first_line_number;
        let mut offset = 0;
        for string in document.root().strings().filter(|string| !string.is_key) {
            let start = string.node.range().start;
            self.current_line_number += text[offset..start].matches('\n').count();
            offset = start;
            let value = string.node.to_string_lossy();
            if string.parent_key.exists() {
                self.add_named_value(&string.parent_key.to_string_lossy(), &value);
            } else {
                self.add_secret(&value);
            }
        }
        true
    }

    fn add_line(&mut self, line: &str) {
        if let Some((name, source)) = split_assignment(line) {
            let value = strip_quotes(source).unwrap_or_else(|| strip_comment(source));
            if !is_variable_name(name) {
                // The line is probably one secret that contains the operator.
                self.add_secret(line);
            }
            if self.add_named_value(name, value) {
                self.add_unescaped(source, value);
            }
        } else if let Some(comment) = line.strip_prefix('#') {
            self.add_comment(line, comment);
        } else if is_decoration(line) {
            self.skipped_count += usize::from(line.contains(char::is_alphanumeric));
        } else {
            let value = strip_quotes(line).unwrap_or(line);
            self.add_secret(value);
            self.add_unescaped(line, value);
            self.add_embedded_secrets(value);
            let uncommented = strip_comment(value);
            if uncommented != value && uncommented.chars().count() >= MIN_SECRET_CHARS {
                self.add_secret(uncommented);
            }
        }
    }

    /// Handles a `line` that starts with `#`: `#Xk9mQ2vL7` is a password, and `#database` is a comment.
    fn add_comment(&mut self, line: &str, comment: &str) {
        let is_one_word = comment.bytes().all(|byte| byte.is_ascii_graphic());
        let has_digit = comment.contains(|character: char| character.is_ascii_digit());
        if is_one_word
            && line.len() >= MIN_SECRET_CHARS
            && (has_digit || is_random(comment.as_bytes()))
        {
            self.add_secret(line);
        } else if !comment.starts_with(' ') && comment.contains(char::is_alphanumeric) {
            self.skipped_count += 1;
        }
    }

    /// Adds the unescaped form of `value` if `source` has it in double quotes.
    fn add_unescaped(&mut self, source: &str, value: &str) {
        if source != value
            && source.starts_with('"')
            && let Ok(unescaped) = serde_json::from_str::<String>(&format!("\"{value}\""))
            && unescaped != value
            && unescaped.chars().count() >= MIN_SECRET_CHARS
        {
            self.add_secret(&unescaped);
        }
    }

    /// Adds the secrets in the `value` of the variable `name`, and returns whether the whole value is one.
    fn add_named_value(&mut self, name: &str, value: &str) -> bool {
        if let Some(start) = value.find(BEGIN_MARKER) {
            self.add_secret(trim_key_block(&value[start..]));
            return false;
        }
        let has_embedded_secret = self.add_embedded_secrets(value);
        let kind = classify_value(name, value);
        match kind {
            ValueKind::Secret => self.add_secret(value),
            ValueKind::DefaultPassword => self.add_secret(&format!("{name}={value}")),
            ValueKind::Plain => self.skipped_count += usize::from(!has_embedded_secret),
        }
        kind == ValueKind::Secret
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    const KEY: &str = "q7Zp2Lx9Vt4Kd8Rb3Nw6Hs1Yc5";

    #[test]
    fn parses_an_env_file() {
        let text = "# settings\nDEBUG=true\nPORT=8080\nMODE=production\nURL=https://api.example.test/v1\nEMPTY=\n\
            export A_TOKEN=\"first value\" # note\n$env:B_KEY = 'second-value'\nDB=mysql://me:t4Hird9x@db/x\n\
            'fourth value'\nZmlmdGg5eA==\n#Xk9mQ2vL7\nPOSTGRES_PASSWORD=postgres\nDB_PASS=sunshinerain\n";
        let expected = [
            "first value",
            "second-value",
            "t4Hird9x",
            "fourth value",
            "ZmlmdGg5eA==",
            "#Xk9mQ2vL7",
            "POSTGRES_PASSWORD=postgres",
            "sunshinerain",
        ];
        let list = SecretList::parse(text);
        assert_eq!(list.secrets, expected);
        assert_eq!(list.skipped_count, 5);
    }

    #[test]
    fn finds_the_key_in_each_syntax() {
        let templates = [
            "api_key: @",
            "- token: '@'",
            "{\"apiKey\":\"@\"}",
            "{\n \"apiKey\": \"@\"\n}",
            "\"apiKey\": \"@\",",
            "密钥：@",
            "密钥=@",
            "我的密钥是@。",
            "Bearer @",
            "Authorization: Bearer @",
            "set \"A_KEY=@\"",
            "SET A_KEY=@",
            "$Env:A_KEY = \"@\"",
            "setx A_KEY \"@\"",
            "@ # prod",
            "A_KEY=@\t# prod",
            "A_KEY=\"@\"#生产",
            "export A_KEY=@;",
            "A_KEY=`@`",
            "API_KEYS=@,other",
            "HOOK=https://h.test/send?access_token=@&a=1",
            "@\u{200b}",
            "A=1\rB_KEY=@\r",
            "AccessKey ID,AccessKey Secret\r\nid,@\r\n",
        ];
        for template in templates {
            let list = SecretList::parse(&template.replace('@', KEY));
            assert!(
                list.secrets.iter().any(|secret| secret == KEY),
                "{template}: {list:?}"
            );
            assert!(
                list.secrets.iter().all(|secret| secret.contains(KEY)),
                "{template}: {list:?}"
            );
        }
    }

    #[test]
    fn skips_and_counts_values_that_are_not_secrets() {
        let lines = [
            "APP_NAME=My Application",
            "TITLE=智能客服管理系统平台",
            "APP_NAME=商城",
            "ADMIN=admin@example.com",
            "MODEL=claude-3-5-sonnet-20241022",
            "MODEL=Qwen/Qwen3-235B-A22B",
            "JAVA_OPTS=-Xmx512m -Xms256m",
            "SSL_KEY=/etc/ssl/private/server.key",
            "OPENAI_API_KEY=your-api-key-here",
            "MAX_TOKEN=4096",
            "#数据库配置信息如下",
            "#数据库",
            "[database]",
            "model: deepseek-chat",
            "providers:",
        ];
        let list = SecretList::parse(&format!("{}\n#-----------\n---\n", lines.join("\n")));
        assert_eq!(list.secrets, [""; 0]);
        assert_eq!(list.skipped_count, lines.len());
    }

    #[test]
    fn the_error_for_a_short_secret_names_its_line() {
        let error = SecretList::parse("PORT=1\n\nDB_PASSWORD=bob")
            .validate_lengths()
            .unwrap_err();
        assert!(error.to_string().contains("on line 3"), "{error}");
    }
}
