rule evaluate:
    """Score one policy on every terrain and course, on the benchmark's simulator or on one that cross-checks it."""
    input:
        policy=lambda w: trained(w.policy, w.replicate, w.seed),
    output:
        receipt("evaluate/{policy}/{replicate}/{seed}/{simulator}"),
    log:
        log_file("evaluate/{policy}/{replicate}/{seed}/{simulator}"),
    benchmark:
        timing("evaluate/{policy}/{replicate}/{seed}/{simulator}")
    priority: 1  # the longest jobs after training; short ones then fill the cores at the end
    conda:
        environment
    threads: share_of_cores(len(POLICIES))
    resources:
        gpu=lambda w: int(needs_gpu(simulator(w).backend, simulator(w).device)),
        nodes=1,
    params:
        terrains=lambda w: experiment.named_terrains(study, study.evaluation.terrains),
        courses=lambda w: study.trials if w.simulator == BENCHMARK else [],
        blanking=lambda w: experiment.blanking_terrains(study, w.policy, w.simulator),
        by_depth=lambda w: experiment.is_scored_by_depth(study, w.policy, w.simulator),
        seed=study.evaluation.seed,
        episodes=lambda w: simulator(w).episodes,
        timestep=lambda w: simulator(w).timestep,
        backend=lambda w: simulator(w).backend,
        device=lambda w: simulator(w).device,
    shell:
        RUN_JOB


rule evaluate_stock:
    """Score a baseline on Playground's unmodified task."""
    input:
        policy=lambda w: baseline(w.replicate),
    output:
        receipt("evaluate_stock/{replicate}"),
    log:
        log_file("evaluate_stock/{replicate}"),
    benchmark:
        timing("evaluate_stock/{replicate}")
    priority: 2  # it fits beside `verify`, which meanwhile compiles the program that `evaluate` needs
    conda:
        environment
    resources:
        gpu=GPUS,
        nodes=1,
    params:
        simulation=Simulation(),  # which names the reward terms that the score depends on
        episodes=study.evaluation.episodes,
        seed=study.evaluation.seed,
        backend=study.backend,
        device=study.device,
    shell:
        RUN_JOB


rule validate_mechanics:
    """Press and drag a plate through the simulator, beside the published laws."""
    output:
        receipt("validate_mechanics"),
    log:
        log_file("validate_mechanics"),
    benchmark:
        timing("validate_mechanics")
    conda:
        environment
    resources:
        gpu=GPUS,
        nodes=1,
    params:
        backend=study.backend,
        device=study.device,
    shell:
        RUN_JOB


rule validate_sensing:
    """Measure the sensors against the truth."""
    input:
        policy=lambda w: trained(*SHOWCASE),
    output:
        receipt("validate_sensing"),
    log:
        log_file("validate_sensing"),
    benchmark:
        timing("validate_sensing")
    conda:
        environment
    resources:
        gpu=GPUS,
        nodes=1,
    params:
        episodes=min(study.evaluation.episodes, experiment.FEW_EPISODES),
        seed=study.evaluation.seed,
        backend=study.backend,
        device=study.device,
    shell:
        RUN_JOB
