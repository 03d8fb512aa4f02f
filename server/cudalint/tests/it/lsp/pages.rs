//! The pages that lenses open, and going from a finding to its causes.

use std::path::PathBuf;
use std::time::Duration;

use tower_lsp_server::ls_types::Uri;

use super::*;

const HELPER: &str = "\
__device__ float column(const float *tile) {
    return tile[threadIdx.x * 32];
}
__global__ void k(float *out) {
    __shared__ float tile[1024];
    for (int i = threadIdx.x; i < 1024; i += 32) tile[i] = out[i];
    __syncthreads();
    out[threadIdx.x] = column(tile);
}
void launch(float *out) { k<<<1, 32>>>(out); }
";

fn run(client: &mut Client, command: &str, arguments: Value) -> Value {
    client.request("workspace/executeCommand", json!({"command": command, "arguments": arguments}))
}

fn open_page(client: &mut Client, command: &str, kernel: &str, options: &str) -> PathBuf {
    let uri = run(client, command, json!([client.uri("a.cu"), kernel, 0, options]));
    uri.as_str().unwrap().parse::<Uri>().unwrap().to_file_path().unwrap().into_owned()
}

/// The page, once it has this text.
#[track_caller]
fn until(page: &PathBuf, part: &str) -> String {
    let read = || std::fs::read_to_string(page).unwrap();
    for _ in 0..6000 {
        match read() {
            text if text.contains(part) => return text,
            _ => std::thread::sleep(Duration::from_millis(10)),
        }
    }
    panic!("no `{part}` in {}", read())
}

#[test]
fn a_kernel_s_page_has_causes_cures_and_links_and_follows_edits() {
    let project = Project::new(&[("a.cu", TRANSPOSE)]);
    let mut client = start(&project);
    client.open("a.cu", TRANSPOSE);
    let page = open_page(&mut client, "cudalint.describe", "transpose", "");
    let text = until(&page, "32-way");
    ["[line 2] · declared as", "**To avoid it:**", "[0] [0]"].iter().for_each(|part| assert_has(&text, part));
    let link = text.lines().find_map(|line| line.strip_prefix("[line 5]: ")?.strip_suffix("#L5")).unwrap();
    assert_eq!(std::fs::read_to_string(page.with_file_name(link.replace("%20", " "))).unwrap(), TRANSPOSE);

    let run = open_page(&mut client, "cudalint.simulate", "transpose", "");
    client.edit("a.cu", range_of(TRANSPOSE, "32];"), "33];");
    assert!(!until(&page, "no findings").contains("32-way"));
    until(&run, "The file has changed since this run");
}

#[test]
fn a_page_in_the_editor_s_folder_is_followed_by_the_next_server() {
    let project = Project::new(&[]);
    let capabilities = json!({"experimental": {"cudalintPages": project.path().join("pages")}});
    let start = || Client::start(project.path(), json!({"capabilities": capabilities}));
    let mut client = start();
    client.open("a.cu", TRANSPOSE);
    let page = open_page(&mut client, "cudalint.describe", "transpose", "");
    drop(client);
    until(&page, "32-way");
    let mut client = start();
    client.open("a.cu", &TRANSPOSE.replace("32];", "33];"));
    until(&page, "no findings");
}

#[test]
fn a_run_takes_the_options_of_the_terminal() {
    let project = Project::new(&[]);
    let mut client = start(&project);
    client.open("a.cu", "__global__ void k(int *a, int i) { int t[99] = {}; t[i] = *a; *a = t[i / 2]; }");
    let page = open_page(&mut client, "cudalint.simulate", "k", "--block 1 --grid 1 --arg i=3");
    assert_has(until(&page, "saw no hazard"), "or 0 in registers");
    until(&open_page(&mut client, "cudalint.simulate", "k", "--block 1 --arg 'i=90 + 9'"), "out-of-bounds");

    let wrong =
        json!({"command": "cudalint.simulate", "arguments": [client.uri("a.cu"), "k", 0, "--blok 1"]});
    let id = client.ask("workspace/executeCommand", wrong);
    assert_has(&client.reply_to(id)["error"]["message"], "unexpected argument '--blok'");
}

#[test]
fn a_finding_leads_to_its_cause_and_its_call_site() {
    let project = Project::new(&[]);
    let capabilities = json!({"window": {"showDocument": {"support": true}}});
    let mut client = Client::start(project.path(), json!({"capabilities": capabilities}));
    let range = client.open("a.cu", HELPER)[0]["range"].take();
    let arguments = json!([client.uri("a.cu"), range["start"]]);
    let places = run(&mut client, "cudalint.places", arguments);
    let lines = |kind: &str| {
        Vec::from_iter(
            places[kind].as_array().unwrap().iter().map(|it| &it["location"]["range"]["start"]["line"]),
        )
    };
    assert_eq!(json!([lines("causes"), lines("calls")]), json!([[4], [7]]));

    let mut params = document(&client, "a.cu");
    (params["range"], params["context"]) = (range, json!({"diagnostics": []}));
    let actions = client.request("textDocument/codeAction", params);
    assert!(actions.as_array().unwrap().iter().all(|action| !action["title"].to_string().contains('`')));
    let is_call = |action: &&Value| action["title"] == "Go to the call site, line 8: 'column' is called here";
    let action = actions.as_array().unwrap().iter().find(is_call).unwrap();
    client.ask("workspace/executeCommand", action["command"].clone());
    let shown = client.next(|message| message["method"] == "window/showDocument");
    assert_eq!(shown["params"]["selection"], range_of(HELPER, "column(tile)"));
}
