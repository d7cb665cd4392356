# The guides' checklist, by id: the test of each line, without its `test_`.
tested:
  some_nodes_are_refused_outright: K2 M1 M11 E5
  each_failure_names_its_cause: K3 O3 E6
  a_company_network_works_and_no_secret_gets_out: K4
  the_mirror_list_has_every_kind: K5
  expectations: K7 K9 K13
  an_engines_floors_are_rules: K8 K10 K12
  a_driver_that_cannot_run_the_gpus_is_refused: K11 M12
  queries_with_a_header: K15
  mixed_kinds_are_a_warning: K16
  a_full_upgrade_goes_only_with_a_driver_change_and_needs_a_reboot: K19
  plan_changes_nothing_apply_converges_and_again_only_probes: K20 K24 K25 K37 K38 K39 K42 K104 K105
  the_newest_of_the_branch_is_taken_unless_the_version_is_exact: K21
  prebuilt_modules_come_before_dkms_and_the_kernel_stays: K22
  the_flavour_is_that_of_the_installed_metapackage: K23
  nvidia_smi_gets_time_after_a_boot: K26
  one_apply_takes_a_refused_module_to_a_loaded_one: K27 K33
  ubuntu_takes_signed_modules_even_in_place_of_refused_ones: K28
  a_person_enrolls_the_key_and_then_a_fleet_key_takes_over: K29 K30 K32 K35
  a_request_that_timed_out_is_staged_again_beside_another_partys: K34
  a_refused_module_is_quoted_from_the_kernels_log: K36
  each_symptom_has_its_cause: K41 K49 K102 K108 K128 M27 M49 M50 M51 V38
  the_effective_config_differs_only_by_the_nvidia_runtime: K43 K44
  k0s_gets_a_drop_in_of_its_own_version: K45 K46 K47
  symptoms_are_traced_to_causes_and_test_pods_are_always_removed: K48 K74 K76 K77 K91 M45 M47
  requests_by_environment_are_refused_and_accepted_again: K51 K52 K54 K55 K61 K62 K65
  a_serving_node_accepts_mounts_first_and_refuses_last: K53 K67 K70
  kamiwazas_variants: K57 K58 K82 K89
  the_environment_is_refused_last: K59 K60 K63 K68 K69 K71 K72 K90
  rdma_is_named_as_a_gap: K64
  an_old_vram_plugin_holds_the_refusal_back: K66
  kamiwaza: K50 K73 K78 K80 K81 K83 K84 K85 K87 K88 K92 K93 K94 K95 K96 K98 K103
  every_key_and_tag_is_the_charts: K86
  a_failed_layout_is_applied_again: K97 K99
  what_a_node_shows_is_judged: K75 K120 M5 E12
  peer_to_peer_pairs: K100
  a_layout_that_leaves_no_pair_is_a_warning: K101
  six_nodes_go_to_595_and_back_within_the_budget: K106
  an_upgrade_under_the_loaded_driver_is_mended_by_a_reboot_alone: K107
  a_conflict_names_both_settings: K115 K117 K119 K121 K122 V1 V3 V11 V12 E1 O7
  an_excluded_node_is_kept_from_the_vram_plugin_too: K17 K118
  each_platform_has_its_test_pods: K123 M48 E14
  what_mirantis_has_not_validated_is_a_warning: M2 M3
  mke: M6 M7 M8 M9 M10 M33 M34 M35 M36 M37 M38 M39 M40 M41 M42 M43
  what_the_cluster_shows_is_judged: M44 V15
  a_host_driver_is_only_verified_if_external_and_removed_for_the_operator: M13
  ubuntu_leaves_a_kernel_whose_headers_the_archive_dropped: M14 M15 M16
  the_headers_are_those_of_the_exact_kernel_and_not_the_newest: M17 M19
  headers_that_only_rhui_has_do_not_count: M18
  rhel_behind_rhui_is_registered_and_no_credential_gets_out: M20 M21 M22 M23 M24 M25 M26
  rocky_takes_a_kernel_from_its_own_vault_and_stays_on_its_release: M28 M29 M30 M31 M32
  kubevirt_converges_and_a_claimed_gpu_is_no_drift: V2 V4 V8 V17
  kubevirt: V10 V19 V21 V27 V28 V29 V30 V31
  kubevirt_needs_cdi: V13
  kubevirts_gates: V14
  kubevirt_needs_bare_metal_that_can_run_machines: V16
  a_reset_needs_a_request_and_idle_gpus_and_an_upgrade_takes_both: V20 V26
  both_modes_converge_and_another_version_is_mended: V22 V23 V24 V25
  an_edera_host_with_grubby: E3 E17 E18
  edera: E7 E8 E9 E10
  edera_takes_over_a_release_and_keeps_its_other_values: E4 E11 E15
  openshift_is_refused_on_released_definitions_and_converges_on_the_unmerged: O1 O5 O6 O8 O9 O10 O11 O12
  a_cluster_without_dra_is_refused: O4

untested:
  Needs a real GPU: K40
  Needs a live Operator, KubeVirt or Edera: K79 M46 V6 V7 V36 V37 E2 E16 E19
  Concerns Kamiwaza's own engines, profiles or tenants, of which an inventory knows nothing: K14 K18 K56 K116 K127
  Needs NVIDIA's table of supported OpenShift versions: O2
