<?xml version='1.0' encoding='UTF-8'?>
<TRIAL ID="generated-2" CARDINALITY="1" DOMAIN="furniture" SOURCE="generated">
  <DOMAIN>
    <ENTITY ID="1" TYPE="target">
      <ATTRIBUTE NAME="size" TYPE="literal" VALUE="large"/>
      <ATTRIBUTE NAME="colour" TYPE="literal" VALUE="grey"/>
      <ATTRIBUTE NAME="type" TYPE="literal" VALUE="sofa"/>
      <ATTRIBUTE NAME="orientation" TYPE="literal" VALUE="left"/>
    </ENTITY>
    <ENTITY ID="2" TYPE="distractor">
      <ATTRIBUTE NAME="size" TYPE="literal" VALUE="large"/>
      <ATTRIBUTE NAME="colour" TYPE="literal" VALUE="grey"/>
      <ATTRIBUTE NAME="type" TYPE="literal" VALUE="desk"/>
      <ATTRIBUTE NAME="orientation" TYPE="literal" VALUE="left"/>
    </ENTITY>
    <ENTITY ID="3" TYPE="distractor">
      <ATTRIBUTE NAME="size" TYPE="literal" VALUE="large"/>
      <ATTRIBUTE NAME="colour" TYPE="literal" VALUE="grey"/>
      <ATTRIBUTE NAME="type" TYPE="literal" VALUE="sofa"/>
      <ATTRIBUTE NAME="orientation" TYPE="literal" VALUE="right"/>
    </ENTITY>
    <ENTITY ID="4" TYPE="distractor">
      <ATTRIBUTE NAME="size" TYPE="literal" VALUE="large"/>
      <ATTRIBUTE NAME="colour" TYPE="literal" VALUE="green"/>
      <ATTRIBUTE NAME="type" TYPE="literal" VALUE="sofa"/>
      <ATTRIBUTE NAME="orientation" TYPE="literal" VALUE="left"/>
    </ENTITY>
    <ENTITY ID="5" TYPE="distractor">
      <ATTRIBUTE NAME="size" TYPE="literal" VALUE="large"/>
      <ATTRIBUTE NAME="colour" TYPE="literal" VALUE="red"/>
      <ATTRIBUTE NAME="type" TYPE="literal" VALUE="sofa"/>
      <ATTRIBUTE NAME="orientation" TYPE="literal" VALUE="left"/>
    </ENTITY>
    <ENTITY ID="6" TYPE="distractor">
      <ATTRIBUTE NAME="size" TYPE="literal" VALUE="large"/>
      <ATTRIBUTE NAME="colour" TYPE="literal" VALUE="red"/>
      <ATTRIBUTE NAME="type" TYPE="literal" VALUE="desk"/>
      <ATTRIBUTE NAME="orientation" TYPE="literal" VALUE="left"/>
    </ENTITY>
    <ENTITY ID="7" TYPE="distractor">
      <ATTRIBUTE NAME="size" TYPE="literal" VALUE="small"/>
      <ATTRIBUTE NAME="colour" TYPE="literal" VALUE="green"/>
      <ATTRIBUTE NAME="type" TYPE="literal" VALUE="sofa"/>
      <ATTRIBUTE NAME="orientation" TYPE="literal" VALUE="left"/>
    </ENTITY>
  </DOMAIN>
</TRIAL>
