//! The manifests of `deploy/kubernetes`.

use std::collections::BTreeMap;
use std::fs;
use std::os::unix::fs::symlink;
use std::path::Path;

use super::{
    Launch, SERVICE_URL, STATES_LISTEN, Site, WORKERS_LISTEN, assignments, copy_contents,
    free_address, read, under, write,
};
use crate::support::{Cluster, Db, Value, checkout, wait_until};

const BASE: &str = "deploy/kubernetes/base";

/// The first resource of a kind in a file. The aws CLI has brought PyYAML into the tests' Python.
fn resource(site: &Site, file: &str, kind: &str) -> Value {
    let script =
        "import json, sys, yaml; print(json.dumps([*yaml.safe_load_all(open(sys.argv[1]))]))";
    let mut python = site.sandbox.python(&["-c", script]);
    let printed = xtask::process::capture(python.arg(checkout(file))).unwrap();
    let resources: Value = serde_json::from_str(&printed).unwrap();
    find(&resources, "kind", &kind.into()).clone()
}

#[track_caller]
fn find<'a>(list: &'a Value, key: &str, value: &Value) -> &'a Value {
    items(list).find(|item| item[key] == *value).unwrap_or_else(|| panic!("no {key} is {value}"))
}

fn items(list: &Value) -> impl Iterator<Item = &Value> {
    list.as_array().into_iter().flatten()
}

#[track_caller]
fn text(value: &Value) -> &str {
    value.as_str().unwrap()
}

fn variables(container: &Value) -> impl Iterator<Item = (String, String)> {
    items(&container["env"])
        .map(|entry| (text(&entry["name"]).into(), text(&entry["value"]).into()))
}

/// A Deployment of the base, with its Service and the generators of its ConfigMaps.
struct Component {
    pod: Value,
    container: Value,
    service: Value,
    generators: Value,
}

impl Component {
    fn read(site: &Site, name: &str) -> Self {
        let file = format!("{BASE}/{name}.yaml");
        let template = &resource(site, &file, "Deployment")["spec"]["template"];
        let service = resource(site, &file, "Service");
        assert_eq!(service["spec"]["selector"], template["metadata"]["labels"]);
        let kustomization = resource(site, &format!("{BASE}/kustomization.yaml"), "Kustomization");
        Self {
            pod: template["spec"].clone(),
            container: template["spec"]["containers"][0].clone(),
            service,
            generators: kustomization["configMapGenerator"].clone(),
        }
    }

    /// Mounts the volumes under a root of its own.
    fn launch(&self, site: &Site, pod_name: &str) -> Launch {
        let root = site.sandbox.path(pod_name);
        for mount in items(&self.container["volumeMounts"]) {
            let volume = find(&self.pod["volumes"], "name", &mount["name"]);
            let folder = under(&root, text(&mount["mountPath"]));
            fs::create_dir_all(&folder).unwrap();
            // The kubelet keeps the files in a hidden folder, behind two links.
            let hidden = folder.join("..2026_01_01");
            if let Some(secret) = volume["secret"]["secretName"].as_str() {
                copy_contents(&site.sandbox.path(secret), &hidden);
                link_files(&folder, &hidden);
            } else if let Some(map) = volume.get("configMap") {
                for file in items(&find(&self.generators, "name", &map["name"])["files"]).map(text)
                {
                    let key = Path::new(file).file_name().unwrap();
                    write(&hidden.join(key), &read(&format!("{BASE}/{file}")));
                }
                link_files(&folder, &hidden);
            }
        }
        let mut all = BTreeMap::new();
        for source in items(&self.container["envFrom"]) {
            if source["secretRef"]["optional"] == true {
                continue;
            }
            let generator = find(&self.generators, "name", &source["configMapRef"]["name"]);
            for file in items(&generator["envs"]).map(text) {
                all.extend(assignments(&read(&format!("{BASE}/{file}"))));
            }
        }
        all.extend(variables(&self.container));
        let arguments = items(&self.container["args"]).map(|word| text(word).into()).collect();
        Launch { root, working_folder: "/".into(), arguments, variables: all }
    }

    #[track_caller]
    fn probe_path(&self, probe: &str) -> &str {
        text(&self.container[probe]["httpGet"]["path"])
    }

    /// The probes and the Service must lead to where the daemon listens.
    #[track_caller]
    fn assert_reachable_at(&self, listen: &str) {
        let probes = ["startupProbe", "livenessProbe", "readinessProbe"].map(|name| {
            let probe = &self.container[name];
            &probe.get("httpGet").unwrap_or(&probe["tcpSocket"])["port"]
        });
        for name in probes.into_iter().chain([&self.service["spec"]["ports"][0]["targetPort"]]) {
            let port = &find(&self.container["ports"], "name", name)["containerPort"];
            assert_eq!(listen, format!("0.0.0.0:{port}"));
        }
    }
}

fn link_files(folder: &Path, hidden: &Path) {
    symlink(hidden.file_name().unwrap(), folder.join("..data")).unwrap();
    for file in fs::read_dir(hidden).unwrap() {
        let name = file.unwrap().file_name();
        symlink(Path::new("..data").join(&name), folder.join(name)).unwrap();
    }
}

/// A site with the Secrets that docs/deploy.md asks for, each as a folder.
fn site_with_secrets() -> Site {
    let site = Site::create();
    site.write_keys(&site.sandbox.path("transload-keys"));
    site.write_passwords(&site.sandbox.path("transload-passwords"));
    let key = format!("{:064x}", rand::random::<u128>());
    write(&site.sandbox.path("transload-states/stores-key"), &key);
    site
}

#[test]
fn the_base_loads_and_a_source_that_is_down_fails_only_readiness() {
    let site = site_with_secrets();
    let [states, workers] = ["states", "workers"].map(|name| Component::read(&site, name));
    let (orchestrator, worker) = (states.launch(&site, "states"), workers.launch(&site, "workers"));
    states.assert_reachable_at(&orchestrator.variables[STATES_LISTEN]);
    workers.assert_reachable_at(&worker.variables[WORKERS_LISTEN]);
    let (host, port) =
        (text(&states.service["metadata"]["name"]), &states.service["spec"]["ports"][0]["port"]);
    assert_eq!(worker.variables[SERVICE_URL], format!("http://{host}:{port}"));
    worker.assert_drains_within(workers.pod["terminationGracePeriodSeconds"].as_u64().unwrap());

    let mut states_pod = site.start_states(&orchestrator);
    states_pod.wait_until_ok(states.probe_path("readinessProbe"));
    let mut workers_pod = site.start_workers(worker, &states_pod);
    workers_pod.wait_until_ok(workers.probe_path("readinessProbe"));
    site.assert_stages_companies("extract-companies");

    let reader = &site.reader.address.user;
    site.odoo.sql(&format!(
        "ALTER ROLE {reader} NOLOGIN;
         SELECT pg_terminate_backend(pid) FROM pg_stat_activity WHERE usename = '{reader}'"
    ));
    wait_until("the worker to be unready", || {
        workers_pod.status(workers.probe_path("readinessProbe")) == 503
    });
    for probe in ["startupProbe", "livenessProbe"] {
        assert_eq!(workers_pod.status(workers.probe_path(probe)), 200, "{probe}");
    }

    workers_pod.stop();
    states_pod.stop();
    let claim =
        items(&states.pod["volumes"]).find(|volume| volume["persistentVolumeClaim"].is_object());
    let mount = find(&states.container["volumeMounts"], "name", &claim.unwrap()["name"]);
    assert!(under(&orchestrator.root, text(&mount["mountPath"])).join("states.db").exists());
}

#[test]
fn the_overlays_orchestrators_share_their_work_and_keep_no_file() {
    let (site, database) = (site_with_secrets(), Db::create(Cluster::New));
    write(&site.sandbox.path("transload-states/database"), &database.address.connection_string());
    let [states, workers] = ["states", "workers"].map(|name| Component::read(&site, name));
    let patch = resource(&site, "deploy/kubernetes/postgresql/states.yaml", "Deployment");
    let mut orchestrator = states.launch(&site, "states");
    let containers = &patch["spec"]["template"]["spec"]["containers"];
    orchestrator.variables.extend(variables(find(containers, "name", &states.container["name"])));

    let mut pods =
        [site.start_states(&orchestrator), orchestrator.start(STATES_LISTEN, &free_address())];
    for pod in &mut pods {
        pod.wait_until_ok(states.probe_path("readinessProbe"));
    }
    let mut workers_pod = site.start_workers(workers.launch(&site, "workers"), &pods[1]);
    workers_pod.wait_until_ok(workers.probe_path("readinessProbe"));
    site.assert_stages_companies("extract-companies");

    let data = under(&orchestrator.root, &orchestrator.variables["TRANSLOAD_DATA_DIR"]);
    assert_eq!(fs::read_dir(data).unwrap().count(), 0);
}
