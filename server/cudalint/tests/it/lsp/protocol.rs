use super::*;

fn at(line: usize, character: usize) -> Value {
    let position = json!({"line": line, "character": character});
    json!({"start": position, "end": position})
}

fn hover_params(client: &Client) -> Value {
    json!({"textDocument": {"uri": client.uri("a.cu")}, "position": range_of(TRANSPOSE, COLUMN)["start"]})
}

#[test]
fn columns_count_in_the_encoding_that_the_client_offers() {
    let comment = "/* é😀 */";
    let text = TRANSPOSE.replace(COLUMN, &format!("{comment}{COLUMN}")).replace('\n', "\r\n");
    let plain_column = range_of(TRANSPOSE, COLUMN)["start"]["character"].as_u64().unwrap() as usize;
    for (encodings, width) in [(json!(["utf-16"]), 9), (json!(["utf-16", "utf-8"]), 12)] {
        let project = Project::new(&[]);
        let capabilities = json!({"general": {"positionEncodings": encodings}});
        let mut client = Client::start(project.path(), json!({"capabilities": capabilities}));
        let column = plain_column + width;
        assert_eq!(client.open("a.cu", &text)[0]["range"]["start"], at(4, column)["start"]);
        assert_eq!(rules(&client.edit("a.cu", at(4, column + "tile[".len()), "0 * ")), NONE);
    }
}

#[test]
fn a_burst_of_edits_applies_in_order_and_no_older_result_follows_a_newer() {
    let project = Project::new(&[]);
    let mut client = start(&project);
    client.open("a.cu", "");
    let (mut line, mut column, mut last) = (0, 0, 0);
    for character in TRANSPOSE.chars() {
        last = client.change("a.cu", at(line, column), &character.to_string());
        (line, column) = if character == '\n' { (line + 1, 0) } else { (line, column + 1) };
    }
    assert_eq!(client.published("a.cu", Some(last))[0]["range"], range_of(TRANSPOSE, COLUMN));
    let versions = |client: &Client| {
        client.unread.iter().map(|message| message["params"]["version"].as_i64()).collect::<Vec<_>>()
    };
    let earlier = versions(&client);
    assert!(earlier.is_sorted());
    client.request("textDocument/hover", hover_params(&client));
    assert_eq!(versions(&client), earlier);
}

#[test]
fn a_request_is_answered_from_the_text_at_its_time_or_not_at_all() {
    let project = Project::new(&[]);
    let mut client = start(&project);
    client.open("a.cu", TRANSPOSE);
    let pitch = range_of(TRANSPOSE, "32];");
    let mut asked = Vec::new();
    for round in 0..20 {
        let (text, answer) = if round % 2 == 0 { ("33];", "No bank conflict") } else { ("32];", "32-way") };
        client.change("a.cu", pitch.clone(), text);
        asked.push((client.ask("textDocument/hover", hover_params(&client)), answer));
    }
    let (last, answer) = asked.pop().unwrap();
    assert_has(client.reply_to(last), answer);
    for (id, answer) in asked {
        let reply = client.reply_to(id);
        assert!(reply["error"]["code"] == -32801 || reply.to_string().contains(answer), "{reply}");
    }
}

#[test]
fn a_waiting_request_can_be_cancelled_and_holds_up_no_other() {
    let project = Project::new(&[]);
    let capabilities = json!({"window": {"showDocument": {"support": true}}});
    let mut client = Client::start(project.path(), json!({"capabilities": capabilities}));
    // Each waits for this client to show its page, which it never does.
    let command = json!({"command": "cudalint.showRule", "arguments": ["unused-allow"]});
    let waiting: Vec<i64> =
        (0..10).map(|_| client.ask("workspace/executeCommand", command.clone())).collect();
    assert_eq!(rules(&client.open("a.cu", TRANSPOSE)), ["bank-conflict"]);
    client.notify("$/cancelRequest", json!({"id": waiting[0]}));
    assert_eq!(client.reply_to(waiting[0])["error"]["code"], -32800);
}

#[test]
fn unreadable_frames_and_bad_parameters_get_errors_and_the_server_goes_on() {
    let project = Project::new(&[]);
    let mut client = start(&project);
    for body in ["{\"jsonrpc\": ", "[1, 2]", ""] {
        client.send_bytes(body.as_bytes());
        assert_eq!(client.next(|message| message["error"].is_object())["error"]["code"], -32700);
    }
    let id = client.ask("textDocument/hover", json!({"position": 7}));
    assert_eq!(client.reply_to(id)["error"]["code"], -32602);
    assert_eq!(client.hover("never-opened.cu", &at(0, 0)["start"]), "");
    client.open("a.cu", TRANSPOSE);
    assert_eq!(client.hover("a.cu", &at(900, 900)["start"]), "");
    assert_eq!(rules(&client.edit("a.cu", at(900, 900), "// at the end")), ["bank-conflict"]);
}

#[test]
fn text_that_is_not_unicode_keeps_its_columns() {
    let project = Project::new(&[]);
    let mut client = start(&project);
    let text = TRANSPOSE.replace(COLUMN, &format!("/* \\ud83d @ */{COLUMN}"));
    let document = json!({"uri": client.uri("a.cu"), "languageId": "cuda", "version": 1, "text": text});
    let message =
        json!({"jsonrpc": "2.0", "method": "textDocument/didOpen", "params": {"textDocument": document}})
            .to_string();
    for odd in [&b"\\ud83d"[..], b"\\ude00", b"\xe9"] {
        let (before, after) = message.split_once('@').unwrap();
        client.send_bytes(&[before.as_bytes(), odd, after.as_bytes()].concat());
        assert_eq!(client.published("a.cu", None)[0]["range"], range_of(&text, COLUMN));
        client.notify("textDocument/didClose", super::document(&client, "a.cu"));
        client.published("a.cu", None);
    }
}

#[test]
fn a_file_is_one_file_however_its_uri_is_spelled() {
    let project = Project::new(&[]);
    let mut client = start(&project);
    let lower_case = client.uri("[a] é.cu").replace("%5B", "%5b");
    assert_eq!(rules(&client.open(&lower_case, TRANSPOSE)), ["bank-conflict"]);
    let raw = client.uri("") + "[a] é.cu";
    assert_has(client.hover(&raw, &range_of(TRANSPOSE, COLUMN)["start"]), "32-way");
}

#[test]
fn the_exit_status_says_whether_shutdown_came_first_and_no_page_is_left() {
    for (shuts_down, status) in [(true, 0), (false, 1)] {
        let project = Project::new(&[]);
        let mut client = start(&project);
        let page = client.request(
            "workspace/executeCommand",
            json!({"command": "cudalint.showRule", "arguments": ["unused-allow"]}),
        );
        if shuts_down {
            client.request("shutdown", Value::Null);
        }
        client.send(json!({"method": "exit"}));
        let _still_open = client.server.stdin.take();
        assert_eq!(client.server.wait().unwrap().code(), Some(status));
        let page: tower_lsp_server::ls_types::Uri = page.as_str().unwrap().parse().unwrap();
        assert!(!page.to_file_path().unwrap().exists());
    }
}
