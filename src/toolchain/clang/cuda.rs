//! CUDA on clang. It is compiled as HIP is, but its device code goes through ptxas and nvlink, and so is
//! read from PTX.

use super::{
    Clang,
    commands::{self, PRINT_REMARKS},
    front_end, heard,
    hip::{self, Hip},
    read_object, remarks,
};
use crate::{
    binary::CudaCompiler,
    facts::Evidence,
    model::{Gap, Side, TargetKind},
    toolchain::{
        Command, Compile, Compiled, Compiler, FollowUp, FrontEnd, Headers, LinkCommand, Linked,
        cuda::{self, listing},
        files, flags,
        listing::Shown,
        output,
    },
};

const PTX: &str = ".linkfarm.ptx";

/// Without it clang links relocatable device code to nothing, and does not say so.
pub const DEVICE_LINK_FLAG: &str = "--offload-link";

pub struct Cuda;

impl Compiler for Cuda {
    fn front_end(&self) -> &'static dyn FrontEnd {
        &Clang
    }

    fn driver(
        &self,
        compile: &Compile,
        side: Option<Side>,
        keep: &dyn Fn(&str) -> bool,
    ) -> Command {
        let compile = Compile {
            flags: in_clangs_words(&compile.flags),
            ..compile.clone()
        };
        Hip.driver(&compile, side, keep)
    }

    fn refuses(&self, compile: &Compile) -> Option<String> {
        let translated = in_clangs_words(&compile.flags);
        let mut arguments = flags::parse(&translated);
        let (name, _) = arguments.find_map(|argument| flags::nvcc::option(&argument))?;
        Some(format!("clang has no option like nvcc's {name}"))
    }

    fn explained(&self, compile: &Compile, _: &Headers) -> Command {
        commands::with_record(compile, compile.plain())
    }

    fn read<'a>(
        &self,
        compiled: Compiled<'a>,
        side: Side,
        evidence: &mut Evidence,
    ) -> Vec<FollowUp<'a>> {
        let compile = compiled.compile;
        let mut follow_ups = match (compiled.failure, side) {
            _ if compiled.refusal().is_some() => Vec::new(),
            (Some(_), Side::Host) => vec![hip::ask_for_host_object(compiled)],
            (None, Side::Host) => read_object(compile, compiled.result, evidence),
            (_, Side::Device) if compile.bitcode => read_object(compile, compiled.result, evidence),
            (_, Side::Device) => vec![ask_for_ptx(compile)],
        };
        evidence.module.summary.cuda_compiler = Some(CudaCompiler::Clang);
        follow_ups.push(front_end::ask_for_outline(compiled, side));
        follow_ups
    }

    fn gpu_flags(&self, gpu: &str) -> Vec<String> {
        Hip.gpu_flags(gpu)
    }

    fn plain_link(&self, link: &LinkCommand) -> Command {
        let mut link = LinkCommand {
            flags: in_clangs_words(&link.flags),
            ..link.clone()
        };
        let mut target = self.gpu_flags(&link.gpu);
        if flags::rdc(&link.flags) {
            target.push(DEVICE_LINK_FLAG.into());
        }
        if let Some(cuda) = &link.installation.cuda {
            link.flags.extend(cuda.runtime_flags());
        }
        link.as_given(target)
    }

    /// nvlink inlines nothing, so only the host's optimiser is asked.
    fn link(&self, link: &LinkCommand) -> Command {
        Clang.link(&LinkCommand {
            rdc: false,
            ..link.clone()
        })
    }

    fn read_link<'a>(
        &self,
        linked: Linked<'a>,
        side: Side,
        evidence: &mut Evidence,
    ) -> Vec<FollowUp<'a>> {
        if side == Side::Host || linked.link.kind == TargetKind::Bitcode {
            return Clang.read_link(linked, side, evidence);
        }
        output::read_device_code(linked, evidence);
        Vec::new()
    }
}

/// One case serves nvcc too, so it may ask for rdc and name the language in nvcc's words.
fn in_clangs_words(given: &[String]) -> Vec<String> {
    let mut words = Vec::new();
    for argument in flags::parse(given) {
        match flags::nvcc::asks_for_rdc(&argument) {
            Some(true) => words.push("-fgpu-rdc".into()),
            Some(false) => words.push("-fno-gpu-rdc".into()),
            None if argument.name == "-x" => {}
            None => words.extend_from_slice(argument.words),
        }
    }
    words
}

/// The object holds only what ptxas made of it, which without rdc is nothing but the kernels.
fn ask_for_ptx<'a>(compile: &Compile) -> FollowUp<'a> {
    let command = compile
        .question(Side::Device)
        .args(["-S", "-fno-offload-lto"]);
    let command = compile.of_source(command).writing(PTX);
    let command = command.explaining(PRINT_REMARKS);
    FollowUp::last(Gap::SYMBOLS, command, |result, evidence| {
        let ptx = files::finished(result, PTX);
        let Some(module) = ptx.and_then(|ptx| cuda::module_of(ptx, CudaCompiler::Clang)) else {
            return;
        };
        evidence.module = module;
        if !result.truncated {
            evidence.remarks = Some(heard(remarks::from_messages(&result.stderr.text())));
        }
    })
}

/// The machine code of the device side.
pub fn machine_code(compile: &Compile) -> Option<Shown> {
    let command = compile.of_source(compile.question(Side::Device).arg("-c"));
    listing::machine_code(&compile.installation, command.writing(listing::CUBIN))
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::{
        model::{Driver, Linkage},
        toolchain::samples::{self, line},
    };

    fn compile(flags: &str) -> Compile {
        samples::compile(samples::clang_for_cuda(), "a.cu", flags)
    }

    #[test]
    fn only_rdc_may_be_asked_for_in_nvccs_words() {
        assert_eq!(
            line(&compile("-rdc=true -x cu").plain()),
            "clang++ --offload-arch=sm_80 -fgpu-rdc -c -x cuda a.cu -o a.o"
        );
        assert_eq!(Cuda.refuses(&compile("-rdc=true")), None);
        assert!(Cuda.refuses(&compile("-G")).unwrap().ends_with("-G"));
    }

    #[test]
    fn a_link_with_rdc_links_the_device_code_and_any_takes_the_runtime() {
        let link = LinkCommand {
            driver: Driver::Cuda,
            gpu: "sm_80".into(),
            rdc: true,
            ..samples::link(
                samples::clang_for_cuda(),
                TargetKind::Executable,
                "-fgpu-rdc",
            )
        };
        assert_eq!(
            line(&link.commands()[0]),
            "clang++ --offload-arch=sm_80 --offload-link -fgpu-rdc -L/cuda/lib a.o b.o \
             -lcudart_static -ldl -lrt -lpthread -o out"
        );
    }

    #[test]
    fn the_device_side_is_read_from_ptx() {
        let ptx =
            ".version 8.8\n.target sm_80\n.address_size 64\n.weak .func _Z1fv()\n{\n\tret;\n}\n";
        let mut evidence = Evidence::default();
        let question = ask_for_ptx(&compile("-O2"));
        question.read(&samples::result(&[(PTX, ptx)]), &mut evidence);
        assert_eq!(evidence.module.symbols["_Z1fv"].linkage, Linkage::Weak);
        assert_eq!(
            evidence.module.summary.cuda_compiler,
            Some(CudaCompiler::Clang)
        );
    }
}
