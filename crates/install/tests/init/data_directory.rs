//! The data directory and the cache: neither depends on the other.

use std::fs;
use std::os::unix::fs::{MetadataExt, PermissionsExt, symlink};
use std::path::PathBuf;

use firma_install::*;

use crate::site::*;

const BINARY: &str = "terraform-provider-fake_v1.0.0";

fn create_packed_site() -> Site {
    let site = Site::new();
    site.packed(&platform(), &[BINARY]);
    site
}

fn get_package_dir(site: &Site) -> PathBuf {
    site.installed("").unwrap().executable.parent().unwrap().to_owned()
}

#[test]
fn a_provider_stays_usable_without_the_cache_and_the_mirror() {
    let unpacked = Site::new();
    unpacked.unpacked("1.0.0");
    for site in [create_packed_site(), unpacked] {
        assert_eq!(site.init("").executable.metadata().unwrap().nlink(), 2);
        fs::remove_dir_all(site.path("cache")).unwrap();
        fs::remove_dir_all(site.path("mirror")).unwrap();
        assert_eq!(fs::read(site.installed("").unwrap().executable).unwrap(), b"x\n");
    }
}

#[test]
fn init_replaces_a_symbolic_link_with_the_files() {
    let site = create_packed_site();
    site.init("");
    let package_dir = get_package_dir(&site);
    fs::rename(&package_dir, site.path("elsewhere")).unwrap();
    symlink(site.path("elsewhere"), &package_dir).unwrap();
    assert_eq!(get_package_dir(&site), package_dir);

    site.init("");
    assert!(!package_dir.is_symlink() && site.path("elsewhere").join(BINARY).is_file());
    fs::remove_dir_all(site.path("elsewhere")).unwrap();
    assert_eq!(get_package_dir(&site), package_dir);
}

#[test]
fn an_edit_through_a_hard_link_is_detected_on_the_other_side_and_repaired() {
    let [first, mut second, mut third] = [(); 3].map(|()| create_packed_site());
    second.folder.cache_dir.clone_from(&first.folder.cache_dir);
    third.folder.cache_dir.clone_from(&first.folder.cache_dir);
    let edited = first.init("").executable;
    second.init("");
    fs::write(edited, "y\n").unwrap();

    assert_error(second.installed("").unwrap_err(), "none of the checksums");
    for site in [third, second] {
        assert_eq!(fs::read(site.init("").executable).unwrap(), b"x\n");
    }
}

#[test]
fn init_restores_the_execute_bits_that_an_artifact_store_dropped() {
    let site = create_packed_site();
    fs::set_permissions(site.init("").executable, fs::Permissions::from_mode(0o644)).unwrap();
    assert_eq!(site.init("").executable.metadata().unwrap().mode() & 0o777, 0o755);
}

#[test]
fn a_plugin_cache_that_cannot_be_written_gives_a_warning() {
    let site = create_packed_site();
    site.write("file", "");
    site.write("home/.tofurc", site.read("home/.tofurc") + "plugin_cache_dir = \"../file\"\n");
    let diagnostics = site.init_with("", InstallOptions::default());
    assert_eq!(diagnostics[0].summary, "hashicorp/fake v1.0.0 was not added to the plugin cache");
    assert!(!diagnostics.has_errors() && get_package_dir(&site).is_dir());
}

#[test]
fn the_data_directory_can_be_its_own_plugin_cache() {
    let site = create_packed_site();
    let setting = "plugin_cache_dir = \".terraform/providers\"\n";
    site.write("home/.tofurc", site.read("home/.tofurc") + setting);
    assert!(site.init_with("", InstallOptions::default()).is_empty());
    assert_eq!(fs::read_dir(get_package_dir(&site).parent().unwrap()).unwrap().count(), 1);
}
