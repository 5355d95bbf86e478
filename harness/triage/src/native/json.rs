//! Crashes that come as JSON with a field for each frame: Apple's `.ips`, Sentry's events and Crashlytics' rows.

use serde_json::Value;

use super::{Builder, Fact, Fault, architecture_in};
use crate::report::clipped;
use crate::{Frame, Platform, Report};

fn list(value: &Value) -> &[Value] {
    value.as_array().map_or(&[], Vec::as_slice)
}

/// The body of an `.ips` file, which Apple's systems write from iOS 15 on.
pub(crate) fn read_ips(body: &Value) -> Option<Report> {
    let threads = list(&body["threads"]);
    let by_number = body["faultingThread"].as_u64().and_then(|index| threads.get(index as usize));
    let thread = by_number.or(threads.iter().find(|thread| thread["triggered"] == true))?;

    let mut builder = Builder::new(1);
    builder.report.platform = Some(Platform::Apple);
    if let Some(architecture) = body["cpuType"].as_str().and_then(architecture_in) {
        builder.add(Fact::Architecture(architecture));
    }
    let subtype = body["exception"]["subtype"].as_str().and_then(|subtype| subtype.split_once(" at "));
    builder.add(Fact::Signal(Fault {
        name: body["exception"]["signal"].as_str().and_then(|name| name.parse().ok()),
        code: subtype.map(|(code, _)| clipped(code)),
        address: subtype.and_then(|(_, rest)| rest.split(' ').next()).map(clipped),
        ..Fault::default()
    }));
    // What each library said before it aborted.
    for words in body["asi"].as_object().into_iter().flat_map(|libraries| libraries.values()).flat_map(list) {
        builder.add(Fact::Cause(clipped(words.as_str().unwrap_or(""))));
    }
    for frame in list(&thread["frames"]) {
        let image = frame["imageIndex"].as_u64().map_or(&Value::Null, |index| &body["usedImages"][index as usize]);
        let offset = frame["imageOffset"].as_u64();
        let pc = offset.map(|offset| format!("{offset:#x}"));
        let named = Frame::new(frame["symbol"].as_str(), image["name"].as_str(), pc.as_deref());
        builder.add(Fact::Frame(None, Frame { offset, function_offset: frame["symbolLocation"].as_u64(), ..named }));
    }
    builder.finish()
}

/// An event of Sentry's or Crashlytics' as the text that its dashboard shows, which the readers of text then read.
pub(crate) fn event_as_text(event: &Value) -> Option<String> {
    let mut text = String::new();
    // Sentry lists the cause before the exception that wraps it, and the outermost frame first.
    let entry = list(&event["entries"]).iter().find(|entry| entry["type"] == "exception");
    let sentry = list(entry.map_or(&event["exception"]["values"], |entry| &entry["data"]["values"]));
    for (index, exception) in sentry.iter().rev().enumerate() {
        let package = string(exception, &["module"]).map(|package| format!("{package}.")).unwrap_or_default();
        let class = format!("{package}{}", string(exception, &["type"]).unwrap_or(""));
        heading(&mut text, index, &class, string(exception, &["value"]));
        frames(&mut text, list(&exception["stacktrace"]["frames"]).iter().rev());
    }
    for (index, exception) in list(&event["exceptions"]).iter().enumerate() {
        let class = string(exception, &["type"]).unwrap_or("");
        heading(&mut text, index, class, string(exception, &["exception_message", "exceptionMessage"]));
        frames(&mut text, list(&exception["frames"]).iter());
    }
    let crashed = list(&event["threads"]).iter().find(|thread| thread["crashed"] == true);
    if let Some(thread) = crashed.filter(|_| text.is_empty()) {
        let signal = string(thread, &["signal_name", "signal"]).unwrap_or("");
        let address = &thread["crash_address"];
        let address = address.as_u64().or(address.as_str().and_then(|it| it.parse().ok()));
        text += &format!("Crashed: {signal} {}\n", address.map(|it| format!("{it:#x}")).unwrap_or_default());
        frames(&mut text, list(&thread["frames"]).iter());
    }
    (!text.is_empty()).then_some(text)
}

fn string<'a>(object: &'a Value, names: &[&str]) -> Option<&'a str> {
    names.iter().find_map(|name| object[name].as_str()).filter(|text| !text.is_empty())
}

fn heading(text: &mut String, index: usize, class: &str, words: Option<&str>) {
    let link = if index > 0 { "Caused by: " } else { "" };
    *text += &format!("{link}{class}: {}\n", words.unwrap_or(""));
}

fn frames<'a>(text: &mut String, frames: impl Iterator<Item = &'a Value>) {
    for (number, frame) in frames.enumerate() {
        let function = string(frame, &["function", "symbol"]).unwrap_or("<unknown>");
        let is_library = |name: &&str| name.contains(".so") || name.contains('/') || !function.contains('.');
        let library = string(frame, &["package", "library"]).filter(is_library);
        let address = string(frame, &["instruction_addr", "instructionAddr"]);
        *text += &match (library, address, string(frame, &["module"])) {
            (None, None, Some(class)) => format!("at {class}.{function}()\n"),
            (None, None, None) => format!("at {function}()\n"),
            _ => format!("#{number:02} pc {} {} ({function})\n", address.unwrap_or("0"), library.unwrap_or("??")),
        };
    }
}
