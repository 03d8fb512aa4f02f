//! A client that has no more than the protocol requires.

use tower_lsp_server::ls_types::Uri;

use super::*;

fn start_plain(project: &Project, capabilities: Value) -> (Client, Vec<Value>) {
    let mut client = Client::start_with_only(project.path(), json!({"capabilities": capabilities}));
    let found = client.open("a.cu", TRANSPOSE);
    (client, found)
}

fn actions(client: &mut Client) -> Vec<Value> {
    let mut params = document(client, "a.cu");
    (params["range"], params["context"]) = (range_of(TRANSPOSE, COLUMN), json!({"diagnostics": []}));
    client.request("textDocument/codeAction", params).as_array().unwrap().clone()
}

#[test]
fn answers_are_in_the_oldest_forms() {
    let project = Project::new(&[]);
    let (mut client, found) = start_plain(&project, json!({}));
    assert_eq!(rules(&found), ["bank-conflict"]);
    assert!(found[0]["relatedInformation"].is_null() && found[0]["codeDescription"].is_null());

    let mut params = document(&client, "a.cu");
    let symbols = client.request("textDocument/documentSymbol", params.clone());
    assert_eq!((&symbols[1]["name"], &symbols[1]["containerName"]), (&json!("tile"), &json!("transpose")));
    assert_eq!(symbols[0]["location"]["uri"], client.uri("a.cu"));

    params["position"] = range_of(TRANSPOSE, COLUMN)["start"].take();
    let hover = client.request("textDocument/hover", params)["contents"].take();
    let text = hover["value"].as_str().unwrap();
    assert_eq!(hover["kind"], "plaintext");
    assert!(text.contains("32-way") && !text.contains("**") && !text.contains("```"), "{text}");

    let commands: Vec<Value> = actions(&mut client).iter().map(|action| action["command"].clone()).collect();
    assert_eq!(commands, ["cudalint.showRule"]);
}

#[test]
fn a_fix_is_a_command_that_applies_only_to_the_text_that_it_was_offered_for() {
    let project = Project::new(&[]);
    let (mut client, _) = start_plain(&project, json!({"workspace": {"applyEdit": true}}));
    let fix = actions(&mut client).remove(0);
    let id = client.ask("workspace/executeCommand", fix.clone());
    let request = client.next(|message| message["method"] == "workspace/applyEdit");
    assert_has(&request["params"]["edit"]["changes"][client.uri("a.cu")], "newText");
    client.send(json!({"id": request["id"], "result": {"applied": true}}));
    assert!(client.reply_to(id)["error"].is_null());

    client.edit("a.cu", range_of(TRANSPOSE, "void launch"), "\nvoid launch");
    let id = client.ask("workspace/executeCommand", fix);
    assert_eq!(client.reply_to(id)["error"]["code"], -32801);
}

#[test]
fn relative_settings_start_at_the_root_uri() {
    let project = Project::new(&[(".deps/size.h", "#define SIZE 32")]);
    let root = Uri::from_file_path(project.path());
    let params =
        json!({"capabilities": {}, "rootUri": root, "initializationOptions": {"include": [".deps"]}});
    let mut client = Client::start_with_only(project.path(), params);
    let code = format!("#include <size.h>\n{}", TRANSPOSE.replace("[32][32]", "[SIZE][SIZE]"));
    assert_eq!(rules(&client.open("a.cu", &code)), ["bank-conflict"]);
}

#[test]
fn a_lone_carriage_return_ends_a_line_until_a_line_feed_follows_it() {
    let project = Project::new(&[]);
    let mut client = start(&project);
    let found = client.open("a.cu", &TRANSPOSE.replace('\n', "\r"));
    assert_eq!(found[0]["range"], range_of(TRANSPOSE, COLUMN));
    let start = json!({"line": 1, "character": 0});
    let found = client.edit("a.cu", json!({"start": start, "end": start}), "\n");
    assert_eq!(found[0]["range"], range_of(TRANSPOSE, COLUMN));
}
