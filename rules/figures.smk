rule tables:
    """Gather episodes and learning curves, and summarise them."""
    input:
        stock=lambda w: [result("evaluate_stock", replicate=run.replicate) for run in study.baselines if IS_G1],
        training=lambda w: [trained(*run) for run in POLICIES],
        evaluation=lambda w: [result("evaluate", **run._asdict(), simulator=BENCHMARK) for run in POLICIES if IS_G1],
        agreement=lambda w: [result("evaluate", **SHOWCASE._asdict(), simulator=name) for name in CROSS_CHECKS],
        verify=lambda w: for_g1("verify", policy=BASELINE, replicate=study.baselines[0].replicate),
        validate_mechanics=lambda w: for_g1("validate_mechanics"),
        validate_sensing=lambda w: for_g1("validate_sensing"),
    output:
        receipt("tables"),
    log:
        log_file("tables"),
    benchmark:
        timing("tables")
    conda:
        environment
    params:
        runs=POLICIES,
        simulators=CROSS_CHECKS,
        experiment=lambda w: experiment.description(study),
    shell:
        RUN_JOB


rule figures:
    """Draw the tables of the rule `source`."""
    input:
        tables=lambda w: result(w.source),
    output:
        receipt("figures/{source}"),
    log:
        log_file("figures/{source}"),
    benchmark:
        timing("figures/{source}")
    conda:
        environment
    params:
        smoke=study.smoke,
    shell:
        RUN_JOB


rule video:
    """Film the baseline beside a fine-tuned policy. It runs where OpenGL was looked for."""
    input:
        policies=lambda w: [trained(*run) for run in FILMED],
    output:
        receipt("video"),
    log:
        log_file("video"),
    benchmark:
        timing("video")
    localrule: True
    conda:
        environment
    params:
        names=[run.policy for run in FILMED],
        terrain_name=study.video.terrain,
        terrain=study.all_terrains[study.video.terrain],
        course=find_course(study.video.course, study),
        seconds=study.video.seconds,
        meshes=lambda w: study.video.mesh_folder(),
        smoke=study.smoke,
        seed=study.evaluation.seed,
        backend="native",
        device="cpu",
    shell:
        RUN_JOB
