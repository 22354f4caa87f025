"""Small 3D scenes, and tiny vision-language models."""

import torch
from transformers import AutoConfig, AutoModelForImageTextToText, AutoProcessor, LlavaProcessor
from transformers.models.clip import CLIPImageProcessorPil

from pipeline.lm.cache import CallCache
from pipeline.perspective.geometry import RADIUS, Pose
from pipeline.perspective.scenes import Landmark, Scene
from pipeline.perspective.settings import SceneSettings
from tests.helpers import short_tokenizer

SMOLVLM = "HuggingFaceTB/SmolVLM-256M-Instruct"


def studio(scenes, seed=0, yaw=(0, 180), rooms=None):
    from pipeline.perspective.building.generate import Studio  # needs the extra `vision`

    settings = SceneSettings(scenes=scenes, pixels=192, yaw=yaw, validation=0.25, test=0.5)
    return Studio(settings, seed, rooms or {}, "", CallCache(None), cores=1)


def facing_scene(target, **changes):
    """A scene in which the speaker looks north and the listener south.

    The balls are west, centre and east, and the last is on a table. The west ball is the nearest to
    the speaker. Only the speaker sees the lamp, which is by the centre ball.
    """
    landmarks = [
        Landmark(
            name="table", low=(1, 3, 0), high=(2, 4, 0.75), speaker_sees=True, listener_sees=True
        ),
        Landmark(
            name="lamp",
            low=(-0.2, 4.5, 0),
            high=(0, 4.7, 1.7),
            speaker_sees=True,
            listener_sees=False,
        ),
    ]
    scene = {
        "scene": "1",
        "layout": "1",
        "room": "",
        "speaker_visible": True,
        "landmarks": landmarks,
        "target": target,
    }
    scene |= {
        "speaker_pose": Pose(x=0, y=0, z=1.6, yaw=90),
        "listener_pose": Pose(x=0, y=7, z=1.6, yaw=270),
    }
    scene |= {"balls": [(-1.5, 2, RADIUS), (0, 4, RADIUS), (1.5, 3.5, 0.75 + RADIUS)]}
    scene |= {"supports": ["floor", "floor", "table"], "pixels": 192}
    scene |= {"listener_boxes": [(120, 120, 130, 130), (90, 140, 100, 150), (50, 110, 60, 120)]}
    return Scene(**scene | changes)


def save_tiny_vlm(folder, kind):
    """A random Idefics3, like SmolVLM, or LLaVA, the paper's speaker. Both see 64 pixels across."""
    whole, tokenizer = AutoProcessor.from_pretrained(SMOLVLM), short_tokenizer(SMOLVLM)
    processor = type(whole)(whole.image_processor, tokenizer, chat_template=whole.chat_template)
    sizes = {
        "hidden_size": 32,
        "intermediate_size": 64,
        "num_hidden_layers": 2,
        "num_attention_heads": 4,
    }
    text = {
        "model_type": "llama",
        "vocab_size": len(tokenizer),
        "initializer_range": 0.2,
        "pad_token_id": 2,
        **sizes,
    }
    text |= {"eos_token_id": tokenizer.eos_token_id}
    vision = {"image_size": 64, "patch_size": 16, "initializer_range": 0.2, **sizes}
    options = {
        "text_config": text,
        "vision_config": vision,
        "image_token_id": tokenizer.encode("<image>")[0],
    }
    if kind == "llava":
        vision["model_type"] = "clip_vision_model"
        images = CLIPImageProcessorPil(
            size={"shortest_edge": 64}, crop_size={"height": 64, "width": 64}
        )
        processor = LlavaProcessor(
            images, tokenizer, 16, "default", processor.chat_template, num_additional_image_tokens=1
        )
    else:
        options |= {"scale_factor": 2, "pad_token_id": 2}
        processor.image_processor.size.longest_edge = 64
        processor.image_processor.max_image_size, processor.image_seq_len = {"longest_edge": 64}, 4
    torch.manual_seed(0)
    AutoModelForImageTextToText.from_config(AutoConfig.for_model(kind, **options)).save_pretrained(
        folder
    )
    processor.save_pretrained(folder)
    return folder
